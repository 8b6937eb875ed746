#include "backends/vulkan/context.hpp"

#include "backends/vulkan/transfer.hpp"

namespace scoria::vulkan {

Context::Context(const Options& options)
    : cache(options.cache),
      precision(options.precision),
      deterministic(options.deterministic),
      deterministic_batch(options.deterministic_batch),
      device(options),
      pool(options.threads),
      tuning(device.caps(), options.faults.tile, deterministic ? Tuning::Stored::ignored : Tuning::Stored::used),
      pipelines(device, pool.size(), options.stores_pipelines),
      resident(device, pool),
      workspace(device),
      queue(device, static_cast<double>(tuning.flops_per_submission(device.tier()))),
      steps(device),
      remembered(device, Memory::device, sizeof(TokenId) * kMaxQueuedSteps * static_cast<std::size_t>(cache.sequences),
                 "sampled tokens"),
      constant_time(options.constant_time) {
  // A pending token that no step has sampled must still be a valid id.
  clear(device, std::array{&remembered});
}

}  // namespace scoria::vulkan
