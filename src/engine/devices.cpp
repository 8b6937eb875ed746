#include "engine/devices.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "base/error.hpp"
#include "engine/device_choice.hpp"

namespace scoria {
namespace {

constexpr int kMaxThreads = 1024;

}  // namespace

vulkan::DeviceList find_gpus() {
#ifdef SCORIA_VULKAN
  return vulkan::list_devices();
#else
  return {.problem = "this scoria was built without Vulkan"};
#endif
}

Device select_device(const EngineOptions& options) {
  const int threads = options.threads.value_or(0);
  if (options.threads && (threads < 1 || threads > kMaxThreads)) {
    fail(ErrorKind::invalid_argument, "The number of threads must be from 1 to {}, not {}.", kMaxThreads, threads);
  }
  const Precision precision = options.precision == EngineOptions::Precision::exact ? Precision::exact : Precision::fast;
  // A run on the CPU must not depend on the health of a GPU driver, so it loads none.
  const bool cpu_only = options.backend == EngineOptions::Backend::cpu;
  const DeviceChoice choice = choose_device(cpu_only ? vulkan::DeviceList{} : find_gpus(), options);
  const auto open = [=](const CacheShape& cache) {
#ifdef SCORIA_VULKAN
    if (choice.gpu) {
      return vulkan::make_backend({.device = choice.gpu->index,
                                   .tier = choice.tier,
                                   .cache = cache,
                                   .precision = precision,
                                   .threads = threads});
    }
#endif
    return cpu::make_backend({.cache = cache, .precision = precision, .threads = threads});
  };
  return {.open = open, .reason = choice.reason, .is_gpu = choice.gpu.has_value()};
}

}  // namespace scoria
