#include "base/processors.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "base/windows/api.hpp"

namespace scoria {
namespace {

// Of the process's group, which has up to 64.
DWORD_PTR allowed_processors() {
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return allowed;
}

}  // namespace

// The mask is empty if the process has threads in several groups.
int available_threads() {
  const int allowed = std::popcount(allowed_processors());
  return allowed > 0 ? allowed : std::max(1, static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

int available_cores() {
  DWORD bytes = 0;
  GetLogicalProcessorInformation(nullptr, &bytes);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  GetLogicalProcessorInformation(parts.data(), &bytes);
  const auto cores = std::ranges::count_if(parts, [allowed = allowed_processors()](const auto& part) {
    return part.Relationship == RelationProcessorCore && (part.ProcessorMask & allowed) != 0;
  });
  return cores > 0 ? static_cast<int>(cores) : available_threads();
}

}  // namespace scoria
