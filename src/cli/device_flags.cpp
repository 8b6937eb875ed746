#include "cli/device_flags.hpp"

#include "graph/device_info.hpp"

namespace scoria::cli {

Parameters DeviceFlags::parameters() {
  return {
      {"--backend", &backend, "Where to run; auto prefers a GPU", {"auto", "cpu", "vulkan"}},
      {"--device", &devices, "The GPU, by its number in `scoria devices`; 0,1 splits the layers over two"},
      {"--tier", &tier, "The set of GPU kernels (default: the fastest)", {kTierNames.begin(), kTierNames.end()}},
      {.name = "--threads", .target = &threads, .help = "CPU threads (default: one per core)", .minimum = 1},
  };
}

}  // namespace scoria::cli
