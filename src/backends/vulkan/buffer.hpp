#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "backends/vulkan/device.hpp"

namespace scoria::vulkan {

// Bytes that a kernel is given.
struct Range {
  vk::Buffer buffer;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  bool overlaps(const Range& other) const {
    return buffer == other.buffer && offset < other.offset + other.bytes && other.offset < offset + bytes;
  }
};

enum class Memory : std::uint8_t {
  device,  // the fastest for kernels; mapped as well where the GPU shares the host's memory
  host,    // mapped, coherent and, where possible, cached
};

class Buffer {
 public:
  Buffer() = default;
  // `purpose` completes "memory for ..." in errors.
  Buffer(Device& device, Memory memory, std::uint64_t bytes, std::string_view purpose);

  // In two stages, so that many buffers can be counted first, and then packed with no slack.
  static Buffer without_memory(const Device& device, std::uint64_t bytes);
  static void give_memory(Device& device, Memory memory, std::span<Buffer* const> buffers, std::string_view purpose);

  std::uint64_t bytes() const { return bytes_; }
  Range range() const { return range(0, bytes_); }
  Range range(std::uint64_t offset, std::uint64_t bytes) const {
    return {.buffer = *handle_, .offset = offset, .bytes = bytes};
  }

  // Empty if the host cannot reach it.
  template <typename T = std::byte>
  std::span<T> mapped() const {
    return {static_cast<T*>(mapped_), mapped_ == nullptr ? 0 : bytes_ / sizeof(T)};
  }

 private:
  void bind(const Device& device, const std::shared_ptr<VmaAllocation_T>& allocation, std::uint64_t offset);

  std::shared_ptr<VmaAllocation_T> allocation_;
  vk::raii::Buffer handle_ = nullptr;
  std::uint64_t bytes_ = 0;
  void* mapped_ = nullptr;
};

// Throws unless a kernel can be given this many bytes at once.
void check_binding(const Device& device, std::uint64_t bytes, std::string_view purpose);

}  // namespace scoria::vulkan
