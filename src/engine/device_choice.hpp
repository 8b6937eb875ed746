// Which device runs a model. Nothing here touches one.
#pragma once

#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "backends/vulkan/vulkan_backend.hpp"
#include "graph/device_info.hpp"

namespace scoria {

struct DeviceChoice {
  std::optional<DeviceInfo> gpu;  // the CPU back end if empty
  std::optional<Tier> tier;       // if one was asked for
  std::string reason;
};

// Throws if what `options` asks for is not there.
DeviceChoice choose_device(const vulkan::DeviceList& found, const EngineOptions& options);

// "discrete GPU", "software driver".
std::string_view name_of(DeviceInfo::Kind kind);

std::vector<std::string_view> tier_names(const DeviceInfo& device);

}  // namespace scoria
