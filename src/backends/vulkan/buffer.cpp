#include "backends/vulkan/buffer.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

// Buffers that get their memory together share allocations of up to this: few, yet easy for a driver to place.
constexpr std::uint64_t kSharedAllocationBytes = std::uint64_t{256} << 20;

VmaAllocationCreateInfo placement(Memory memory, const Device& device) {
  constexpr VkMemoryPropertyFlags kReachable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  if (memory == Memory::host) {
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
            .requiredFlags = kReachable,
            .preferredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT};
  }
  // An integrated GPU's own heap may be a small carve-out of the same memory as the others.
  if (device.shares_memory()) {
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT,
            .requiredFlags = kReachable,
            .preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  }
  // Past the budget, drivers spill to system memory without a word, and everything crawls.
  return {.flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT, .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
}

std::shared_ptr<VmaAllocation_T> allocate(Device& device, Memory memory, const VkMemoryRequirements& needs,
                                          std::string_view purpose) {
  const VmaAllocationCreateInfo where = placement(memory, device);
  VmaAllocation allocation = nullptr;
  const VkResult result = device.next_allocation_fails(needs.size)
                              ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                              : vmaAllocateMemory(device.allocator(), &needs, &where, &allocation, nullptr);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    fail(
        ErrorKind::out_of_memory,
        "{} has no room for {} ({} needed, {} free, {} already taken by this model). Use a smaller --context or model, "
        "or --backend cpu.",
        device.caps().info.name, purpose, human_size(needs.size), human_size(device.free_bytes()),
        human_size(device.allocated_bytes()));
  }
  vk::detail::resultCheck(vk::Result{result}, "vmaAllocateMemory");
  return {allocation, [allocator = device.allocator()](VmaAllocation unused) { vmaFreeMemory(allocator, unused); }};
}

}  // namespace

Buffer::Buffer(Device& device, Memory memory, std::uint64_t bytes, std::string_view purpose)
    : Buffer(without_memory(device, bytes)) {
  give_memory(device, memory, std::array{this}, purpose);
}

Buffer Buffer::without_memory(const Device& device, std::uint64_t bytes) {
  using Usage = vk::BufferUsageFlagBits;
  Buffer buffer;
  buffer.bytes_ = bytes;
  // One that is too large is only ever counted: it cannot get memory.
  buffer.handle_ =
      device.handle().createBuffer({.size = std::min(bytes, device.caps().max_allocation_bytes),
                                    .usage = Usage::eStorageBuffer | Usage::eTransferSrc | Usage::eTransferDst});
  return buffer;
}

void Buffer::give_memory(Device& device, Memory memory, std::span<Buffer* const> buffers, std::string_view purpose) {
  const std::uint64_t most_shared = std::min(kSharedAllocationBytes, device.caps().max_allocation_bytes);
  while (!buffers.empty()) {
    VkMemoryRequirements together{.alignment = 1, .memoryTypeBits = ~0U};
    std::vector<std::uint64_t> offsets;
    for (const Buffer* buffer : buffers) {
      const vk::MemoryRequirements needs = buffer->handle_.getMemoryRequirements();
      const std::uint64_t offset = round_up(together.size, std::max(needs.alignment, device.caps().binding_alignment));
      const std::uint64_t end = offset + std::max(needs.size, buffer->bytes_);
      if (!offsets.empty() && end > most_shared) break;
      offsets.push_back(offset);
      together = {.size = end,
                  .alignment = std::max(together.alignment, needs.alignment),
                  .memoryTypeBits = together.memoryTypeBits & needs.memoryTypeBits};
    }
    const std::shared_ptr<VmaAllocation_T> allocation = allocate(device, memory, together, purpose);
    for (std::size_t i = 0; i < offsets.size(); ++i) buffers[i]->bind(device, allocation, offsets[i]);
    buffers = buffers.subspan(offsets.size());
  }
}

void Buffer::bind(const Device& device, const std::shared_ptr<VmaAllocation_T>& allocation, std::uint64_t offset) {
  const VkResult result = vmaBindBufferMemory2(device.allocator(), allocation.get(), offset, *handle_, nullptr);
  vk::detail::resultCheck(vk::Result{result}, "vmaBindBufferMemory2");
  allocation_ = allocation;
  VmaAllocationInfo info{};
  vmaGetAllocationInfo(device.allocator(), allocation.get(), &info);
  if (info.pMappedData != nullptr) mapped_ = static_cast<std::byte*>(info.pMappedData) + offset;
}

void check_binding(const Device& device, std::uint64_t bytes, std::string_view purpose) {
  const Capabilities& caps = device.caps();
  if (bytes <= caps.max_binding_bytes) return;
  fail(ErrorKind::out_of_memory,
       "{} takes buffers of at most {}, but {} needs {}. Use a smaller --context, or --backend cpu.", caps.info.name,
       human_size(caps.max_binding_bytes), purpose, human_size(bytes));
}

}  // namespace scoria::vulkan
