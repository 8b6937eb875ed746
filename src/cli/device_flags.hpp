#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "graph/device_info.hpp"

namespace scoria::cli {

// The flags that say where a model runs.
struct DeviceFlags {
  std::string backend = "auto";  // auto, cpu or vulkan
  std::optional<int> device;
  std::optional<std::string> tier;  // one of kTierNames
  std::optional<int> threads;

  Parameters parameters();

  std::optional<Tier> chosen_tier() const;
};

}  // namespace scoria::cli
