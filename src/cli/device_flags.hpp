#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"

namespace scoria::cli {

// The flags that say where a model runs.
struct DeviceFlags {
  std::string backend = "auto";        // auto, cpu or vulkan
  std::optional<std::string> devices;  // numbers between commas
  std::optional<std::string> tier;     // one of kTierNames
  std::optional<int> threads;

  Parameters parameters();

  bool operator==(const DeviceFlags&) const = default;
};

}  // namespace scoria::cli
