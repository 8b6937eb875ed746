// The back ends of this build.
#pragma once

#include <functional>
#include <future>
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
  bool deterministic = false;  // as in EngineOptions
  // From a self-check that may still be running: null if this device has passed.
  std::shared_future<std::shared_ptr<const Device>> replacement;

  // Waits for the self-check, and returns this device or the one to use instead. Throws if there may be no other.
  const Device& confirmed() const;
};

// On the first use of a GPU, driver or build, this starts the self-check, so that a model can load meanwhile.
// `faults` are for tests.
Device select_device(const EngineOptions& options, const vulkan::DeviceFaults& faults = {});

// Exactly what `options` asks for, whether or not it computes rightly.
Device select_unchecked_device(const EngineOptions& options);

}  // namespace scoria
