#include "cli/memory_flag.hpp"

#include <algorithm>

#include "base/system.hpp"
#include "cli/size_argument.hpp"
#include "engine/device_choice.hpp"
#include "engine/devices.hpp"

namespace scoria::cli {

// Repacking adds up to 5%. The rest is for the cache and working memory, which grow more slowly than the weights.
std::uint64_t memory_needed(std::uint64_t file_bytes) {
  constexpr std::uint64_t kLeastRest = 300'000'000;
  constexpr std::uint64_t kMostRest = 2'000'000'000;
  return file_bytes + file_bytes / 20 + std::min(kLeastRest + file_bytes / 4, kMostRest);
}

Parameter MemoryFlag::parameter() {
  return {"--memory", &size, "The memory that a model must fit, such as 8G (default: the default device's)"};
}

MemoryBudget MemoryFlag::budget() const {
  if (size) return {parse_size("--memory", *size), "--memory"};
  const DeviceChoice choice = choose_device(find_gpus(), {});
  return choice.gpu ? MemoryBudget{choice.gpu->memory, choice.gpu->name} : MemoryBudget{memory_for_models(), "the CPU"};
}

}  // namespace scoria::cli
