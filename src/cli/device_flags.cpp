#include "cli/device_flags.hpp"

#include <algorithm>

namespace scoria::cli {

Parameters DeviceFlags::parameters() {
  return {
      {"--backend", &backend, "Where to run; auto prefers a GPU", {"auto", "cpu", "vulkan"}},
      {"--device", &device, "The GPU, by its number in `scoria devices`"},
      {"--tier", &tier, "The set of GPU kernels (default: the fastest)", {kTierNames.begin(), kTierNames.end()}},
      {.name = "--threads", .target = &threads, .help = "CPU threads (default: one per processor)", .minimum = 1},
  };
}

std::optional<Tier> DeviceFlags::chosen_tier() const {
  if (!tier) return std::nullopt;
  return static_cast<Tier>(std::ranges::find(kTierNames, *tier) - kTierNames.begin());
}

}  // namespace scoria::cli
