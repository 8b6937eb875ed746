#include "base/processors.hpp"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <numeric>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace scoria {
namespace {

std::vector<int> allowed_processors() {
  std::vector<int> processors;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
      if (CPU_ISSET(processor, &allowed)) processors.push_back(processor);
    }
  } else {
    processors.resize(std::max(1U, std::thread::hardware_concurrency()));
    std::iota(processors.begin(), processors.end(), 0);
  }
  return processors;
}

int within_quota(int threads) {
  return std::min(threads, processor_quota("/sys").value_or(threads));
}

}  // namespace

int available_threads() {
  return within_quota(static_cast<int>(allowed_processors().size()));
}

int available_cores() {
  return within_quota(count_cores(allowed_processors(), "/sys"));
}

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
