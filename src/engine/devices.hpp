// The back ends of this build.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <scoria/options.hpp>
#include <string>
#include <vector>

#include "backends/vulkan/vulkan_backend.hpp"
#include "engine/device_choice.hpp"
#include "graph/backend.hpp"

namespace scoria {

class Followers;

// None, with the reason, in a build without Vulkan.
vulkan::DeviceList find_gpus();

// Checks the options, and chooses among this machine's devices, before any self-check.
DeviceChoice first_choice(const EngineOptions& options);

// A chosen device, which is not opened until the size of its cache is known.
struct Device {
  using Opener = std::function<std::unique_ptr<Backend>(const CacheShape&)>;

  Opener open;
  std::string reason;  // why this one
  bool is_gpu = false;
  bool deterministic = false;  // as in EngineOptions
  // From a self-check that may still be running: null if this device has passed.
  std::shared_future<std::shared_ptr<const Device>> replacement;

  std::optional<std::uint64_t> memory;   // the most that a model may take of it, if the user has said
  std::optional<bool> int8_cache;        // if that is not for the plan to choose
  std::vector<Device> further;           // GPUs that take later layers. They have passed their self-checks
  Opener open_host;                      // for what a GPU has no room for; may be empty
  std::shared_ptr<Followers> followers;  // other ranks, which take later layers

  // The bytes that a model may take of it, where its back end has said `reported`.
  std::uint64_t available(std::uint64_t reported) const;

  // For memory that another model has taken of it.
  void set_aside(std::uint64_t bytes);

  // Waits for the self-check, and returns this device or the one to use instead. Throws if there may be no other.
  const Device& confirmed() const;
};

// On the first use of a GPU, driver or build, this starts the self-check, so that a model can load meanwhile.
// `faults` are for tests.
Device select_device(const EngineOptions& options, const vulkan::DeviceFaults& faults = {});

// From now on, the devices that select_device() gives have these. A process is a rank as a whole, so this is global.
void lead(std::shared_ptr<Followers> followers);

// Exactly what `options` asks for, whether or not it computes rightly.
Device select_unchecked_device(const EngineOptions& options);

}  // namespace scoria
