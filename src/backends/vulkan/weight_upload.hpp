#pragma once

#include <span>
#include <vector>

#include "backends/vulkan/resident.hpp"
#include "backends/vulkan/transfer.hpp"

namespace scoria::vulkan {

// Repacks weights into device memory. It lets go of their files' pages as it proceeds, so that the process never holds
// much of a model twice.
class WeightUpload {
 public:
  WeightUpload(Device& device, ThreadPool& pool) : uploader_(device), pool_(pool) {}

  void add(const Buffer& buffer, std::span<const std::byte> bytes) { uploader_.write(buffer, 0, bytes); }
  void add(const Matrix& matrix, const Stack& stack);  // the stack must live until finish()

  // As in Uploader.
  void finish();

 private:
  // Consecutive tiles of a stack.
  struct Batch {
    const Stack* stack = nullptr;
    std::int64_t first_tile = 0;
    std::int64_t tiles = 0;
  };

  void repack(const TileLayout& layout, const Batch& batch, std::span<std::byte> out);
  static void release_sources(const Batch& batch);

  Uploader uploader_;
  ThreadPool& pool_;
  Batch previous_;
  std::vector<std::span<const std::byte>> sources_;  // all so far
};

}  // namespace scoria::vulkan
