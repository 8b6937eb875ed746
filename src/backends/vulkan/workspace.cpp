#include "backends/vulkan/workspace.hpp"

#include <algorithm>
#include <numeric>

namespace scoria::vulkan {

// Each round plans all that is left, and keeps what lies within one block.
ScratchLayout lay_out(std::span<const Lifetime> scratch, const Capabilities& caps) {
  ScratchLayout layout{.spots = std::vector<ScratchLayout::Spot>(scratch.size())};
  std::vector<std::size_t> left(scratch.size());
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    std::vector<Lifetime> lifetimes(left.size());
    std::ranges::transform(left, lifetimes.begin(), [&](std::size_t index) { return scratch[index]; });
    const MemoryPlan plan = plan_memory(lifetimes, caps.binding_alignment);
    std::vector<std::size_t> outside;
    std::uint64_t bytes = 1;
    for (std::size_t i = 0; i < left.size(); ++i) {
      const std::uint64_t end = plan.offsets[i] + lifetimes[i].bytes;
      if (plan.offsets[i] > 0 && end > caps.max_allocation_bytes) {
        outside.push_back(left[i]);
      } else {
        layout.spots[left[i]] = {.block = layout.block_bytes.size(), .offset = plan.offsets[i]};
        bytes = std::max(bytes, end);
      }
    }
    layout.block_bytes.push_back(bytes);
    left = std::move(outside);
  }
  return layout;
}

std::uint64_t Workspace::bytes_lacking(std::span<const std::uint64_t> block_bytes) const {
  std::uint64_t lacking = 0;
  for (std::size_t i = 0; i < block_bytes.size(); ++i) {
    lacking += block_bytes[i] - std::min(block_bytes[i], i < blocks_.size() ? blocks_[i].bytes() : 0);
  }
  return lacking;
}

void Workspace::reserve(std::span<const std::uint64_t> block_bytes) {
  if (bytes_lacking(block_bytes) == 0) return;
  device_.drain();
  ++generation_;
  blocks_.resize(std::max(blocks_.size(), block_bytes.size()));
  for (std::size_t i = 0; i < block_bytes.size(); ++i) {
    if (blocks_[i].bytes() >= block_bytes[i]) continue;
    blocks_[i] = {};  // first, so that the two need not fit together
    blocks_[i] = Buffer(device_, Memory::device, block_bytes[i], "a step's working memory");
  }
}

}  // namespace scoria::vulkan
