// Working memory. Steps run one after another, so all of a device's programs use the same.
#pragma once

#include <span>
#include <vector>

#include "backends/vulkan/buffer.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::vulkan {

// Where a program's scratch lies. There is one block, unless that would be more than the device allocates at once.
struct ScratchLayout {
  struct Spot {
    std::size_t block = 0;
    std::uint64_t offset = 0;
  };

  std::vector<Spot> spots;  // by Scratch::index
  std::vector<std::uint64_t> block_bytes;
};

ScratchLayout lay_out(std::span<const Lifetime> scratch, const Capabilities& caps);

class Workspace {
 public:
  explicit Workspace(Device& device) : device_(device) {}

  std::uint64_t bytes_lacking(std::span<const std::uint64_t> block_bytes) const;

  // Replaces the blocks that are smaller than this, once the device is idle.
  void reserve(std::span<const std::uint64_t> block_bytes);

  const Buffer& block(std::size_t index) const { return blocks_[index]; }
  // Changes whenever a block is replaced. Its contents are then lost, and all that names it is void.
  std::uint64_t generation() const { return generation_; }

 private:
  Device& device_;
  std::vector<Buffer> blocks_;
  std::uint64_t generation_ = 0;
};

}  // namespace scoria::vulkan
