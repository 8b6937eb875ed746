#include "backends/vulkan/step_queue.hpp"

#include <limits>

#include "graph/check_step.hpp"

namespace scoria::vulkan {
namespace {

// Vulkan lets a wait succeed on a lost device. Without this mark, an earlier step's tokens would then pass for new
// ones.
constexpr TokenId kNotSampled = std::numeric_limits<TokenId>::min();

}  // namespace

StepQueue::StepQueue(Device& device)
    : device_(device),
      results_(device, Memory::host, sizeof(TokenId) * kMaxQueuedSteps * kMaxSampledTokens, "sampled tokens") {}

std::span<TokenId> StepQueue::tokens_of(std::size_t slot) const {
  return results_.mapped<TokenId>().subspan(slot * kMaxSampledTokens, kMaxSampledTokens);
}

std::size_t StepQueue::claim_slot() {
  const std::size_t slot = (latest_ + 1) % kMaxQueuedSteps;
  device_.wait(slots_[slot].done_at);
  tokens_of(slot).front() = kNotSampled;
  return slot;
}

Ticket StepQueue::commit(std::uint64_t done_at, std::size_t sampled_tokens) {
  slots_[++latest_ % kMaxQueuedSteps] = {.done_at = done_at, .sampled_tokens = sampled_tokens};
  return latest_;
}

std::span<const TokenId> StepQueue::wait(Ticket ticket) const {
  check_ticket(ticket, latest_);
  const std::size_t slot = ticket % kMaxQueuedSteps;
  device_.wait(slots_[slot].done_at);
  const std::span<const TokenId> tokens = tokens_of(slot).first(slots_[slot].sampled_tokens);
  if (!tokens.empty() && tokens.front() == kNotSampled) throw vk::DeviceLostError("vkWaitSemaphores");
  return tokens;
}

}  // namespace scoria::vulkan
