// Copies between the host and device memory.
#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "backends/vulkan/buffer.hpp"

namespace scoria::vulkan {

// Gathers writes in two staging buffers, so that the host fills one while the device copies the other.
class Uploader {
 public:
  explicit Uploader(Device& device) : device_(device) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() { device_.drain(); }

  // Callers split larger writes where they can; staging grows for those that they cannot.
  std::uint64_t batch_bytes() const { return std::min(std::uint64_t{16} << 20, device_.caps().max_allocation_bytes); }

  // `fill` writes every byte of its argument and reads none. The device must not be using that part of `target`.
  void write(const Buffer& target, std::uint64_t offset, std::uint64_t bytes,
             const std::function<void(std::span<std::byte>)>& fill);
  void write(const Buffer& target, std::uint64_t offset, std::span<const std::byte> data);

  // Returns once all writes have arrived. Without it, the last ones are dropped. After a failure, only destroy it.
  void finish();

 private:
  struct Batch {
    Buffer staging;
    std::uint64_t used = 0;
    vk::raii::CommandBuffer commands = nullptr;
    std::uint64_t done_at = 0;
  };

  void send();

  Device& device_;
  std::array<Batch, 2> batches_;  // the first is being filled
};

// Fills them with zeros, and waits.
void clear(Device& device, std::span<Buffer* const> buffers);

// Waits for all that was submitted, then reads.
void download(Device& device, const Range& source, std::span<std::byte> out);

}  // namespace scoria::vulkan
