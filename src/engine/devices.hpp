// The back ends of this build.
#pragma once

#include <functional>
#include <memory>
#include <scoria/options.hpp>
#include <string>

#include "backends/vulkan/vulkan_backend.hpp"
#include "graph/backend.hpp"

namespace scoria {

// None, with the reason, in a build without Vulkan.
vulkan::DeviceList find_gpus();

// A chosen device, which is not opened until the size of its cache is known.
struct Device {
  std::function<std::unique_ptr<Backend>(const CacheShape&)> open;
  std::string reason;  // why this one
  bool is_gpu = false;
};

Device select_device(const EngineOptions& options);

}  // namespace scoria
