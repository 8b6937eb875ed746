#include "base/processors.hpp"

#include <algorithm>
#include <climits>
#include <fstream>
#include <set>
#include <string>

namespace scoria {

int count_cores(std::span<const int> processors, const std::filesystem::path& sys) {
  std::set<int> cores;  // each by its first processor
  for (const int processor : processors) {
    std::ifstream siblings(sys / "devices/system/cpu" / ("cpu" + std::to_string(processor)) /
                           "topology/thread_siblings_list");
    int first = 0;
    cores.insert(siblings >> first ? first : processor);
  }
  return static_cast<int>(cores.size());
}

// Without a quota, version 2 of cgroups says "max" and version 1 says -1.
std::optional<int> processor_quota(const std::filesystem::path& sys) {
  const std::filesystem::path cgroup = sys / "fs/cgroup";
  long long time = 0;
  long long period = 0;
  const bool is_read = std::ifstream(cgroup / "cpu.max") >> time >> period ||
                       (std::ifstream(cgroup / "cpu/cpu.cfs_quota_us") >> time &&
                        std::ifstream(cgroup / "cpu/cpu.cfs_period_us") >> period);
  if (!is_read || time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp<long long>(time / period, 1, INT_MAX));
}

}  // namespace scoria
