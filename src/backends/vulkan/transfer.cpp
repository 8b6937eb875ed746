#include "backends/vulkan/transfer.hpp"

#include <algorithm>

#include "base/math.hpp"

namespace scoria::vulkan {

void Uploader::write(const Buffer& target, std::uint64_t offset, std::uint64_t bytes,
                     const std::function<void(std::span<std::byte>)>& fill) {
  if (!target.mapped().empty()) {
    fill(target.mapped().subspan(offset, bytes));
    return;
  }
  if (batches_[0].used + bytes > batches_[0].staging.bytes()) send();
  Batch& batch = batches_[0];
  if (batch.used == 0) {
    device_.wait(batch.done_at);
    if (batch.staging.bytes() < bytes) {
      batch.staging = Buffer(device_, Memory::host, std::max(bytes, batch_bytes()), "uploading");
    }
    batch.commands = device_.begin_commands();
    device_.full_barrier(batch.commands);
  }
  fill(batch.staging.mapped().subspan(batch.used, bytes));
  batch.commands.copyBuffer(batch.staging.range().buffer, target.range().buffer,
                            vk::BufferCopy{.srcOffset = batch.used, .dstOffset = offset, .size = bytes});
  batch.used = round_up(batch.used + bytes, 256);
}

void Uploader::write(const Buffer& target, std::uint64_t offset, std::span<const std::byte> data) {
  for (std::uint64_t done = 0; done < data.size(); done += batch_bytes()) {
    const auto piece = data.subspan(done, std::min(batch_bytes(), data.size() - done));
    write(target, offset + done, piece.size(), [&](std::span<std::byte> to) { std::ranges::copy(piece, to.begin()); });
  }
}

void Uploader::send() {
  Batch& batch = batches_[0];
  if (batch.used == 0) return;
  device_.full_barrier(batch.commands);
  batch.commands.end();
  batch.done_at = device_.submit(batch.commands);
  batch.used = 0;
  std::swap(batches_[0], batches_[1]);
}

void Uploader::finish() {
  send();
  device_.wait(batches_[1].done_at);
}

void clear(Device& device, std::span<Buffer* const> buffers) {
  if (buffers.empty()) return;
  const vk::raii::CommandBuffer commands = device.begin_commands();
  device.full_barrier(commands);
  for (const Buffer* buffer : buffers) commands.fillBuffer(buffer->range().buffer, 0, vk::WholeSize, 0);
  device.full_barrier(commands);
  commands.end();
  device.wait(device.submit(commands));
}

void download(Device& device, const Range& source, std::span<std::byte> out) {
  const Buffer staging(device, Memory::host, out.size(), "reading results");
  const vk::raii::CommandBuffer commands = device.begin_commands();
  device.full_barrier(commands);
  commands.copyBuffer(source.buffer, staging.range().buffer,
                      vk::BufferCopy{.srcOffset = source.offset, .size = out.size()});
  device.full_barrier(commands);
  commands.end();
  device.wait(device.submit(commands));
  std::ranges::copy(staging.mapped(), out.begin());
}

}  // namespace scoria::vulkan
