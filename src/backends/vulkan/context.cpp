#include "backends/vulkan/context.hpp"

#include "backends/vulkan/transfer.hpp"
#include "base/error.hpp"

namespace scoria::vulkan {

StepQueue::StepQueue(Device& device)
    : device_(device),
      results_(device, Memory::host, sizeof(TokenId) * kMaxQueuedSteps * kMaxSampledTokens, "sampled tokens") {}

std::size_t StepQueue::claim_slot() const {
  const std::size_t slot = (latest_ + 1) % kMaxQueuedSteps;
  device_.wait(slots_[slot].done_at);
  return slot;
}

Ticket StepQueue::commit(std::uint64_t done_at, std::size_t sampled_tokens) {
  slots_[++latest_ % kMaxQueuedSteps] = {.done_at = done_at, .sampled_tokens = sampled_tokens};
  return latest_;
}

std::span<const TokenId> StepQueue::wait(Ticket ticket) const {
  if (ticket == 0 || ticket > latest_ || latest_ - ticket >= kMaxQueuedSteps) {
    fail(ErrorKind::invalid_argument, "Step {} is not among the latest {} of {}. Wait for each step sooner.", ticket,
         kMaxQueuedSteps, latest_);
  }
  const std::size_t slot = ticket % kMaxQueuedSteps;
  device_.wait(slots_[slot].done_at);
  return results_.mapped<const TokenId>().subspan(slot * kMaxSampledTokens, slots_[slot].sampled_tokens);
}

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
