#pragma once

#include <array>
#include <span>

#include "backends/vulkan/buffer.hpp"
#include "graph/backend.hpp"

namespace scoria::vulkan {

// The steps that may be in flight. Each has a slot, which the step kMaxQueuedSteps later takes over.
class StepQueue {
 public:
  static constexpr int kMaxSampledTokens = 4096;  // in one step

  explicit StepQueue(Device& device);

  // Waits until the next step's slot is free, and returns it.
  std::size_t claim_slot();
  // Notes that the next step has been submitted, and will be done at a point on the device's timeline.
  Ticket commit(std::uint64_t done_at, std::size_t sampled_tokens);
  std::span<const TokenId> wait(Ticket ticket) const;

  Ticket latest() const { return latest_; }
  Range results() const { return results_.range(); }  // [slot, kMaxSampledTokens]

 private:
  struct Slot {
    std::uint64_t done_at = 0;
    std::size_t sampled_tokens = 0;
  };

  std::span<TokenId> tokens_of(std::size_t slot) const;

  const Device& device_;
  Buffer results_;
  std::array<Slot, kMaxQueuedSteps> slots_;
  Ticket latest_ = 0;
};

}  // namespace scoria::vulkan
