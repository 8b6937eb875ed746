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
  std::optional<Tier> tier;       // if it is not the GPU's best
  std::string reason;
};

// Throws if what `options` asks for is not there.
DeviceChoice choose_device(const vulkan::DeviceList& found, const EngineOptions& options);

// Of a choice that has a GPU.
Tier tier_in_use(const DeviceChoice& choice, const EngineOptions& options);

// What to use once the kernels of `failed` have failed the self-check, with a warning: the next lower tier, or else the
// CPU. Throws if `options` leaves neither.
DeviceChoice step_down(const DeviceChoice& failed, const EngineOptions& options, std::string_view fault);

// "discrete GPU", "software driver".
std::string_view name_of(DeviceInfo::Kind kind);

std::vector<std::string_view> tier_names(const DeviceInfo& device);

}  // namespace scoria
