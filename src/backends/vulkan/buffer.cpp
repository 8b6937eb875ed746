#include "backends/vulkan/buffer.hpp"

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::vulkan {
namespace {

VmaAllocationCreateInfo placement(Memory memory, DeviceInfo::Kind kind) {
  constexpr VkMemoryPropertyFlags kReachable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  if (memory == Memory::host) {
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
            .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
            .requiredFlags = kReachable};
  }
  // An integrated GPU's own heap may be a small carve-out of the same memory as the others.
  if (kind == DeviceInfo::Kind::integrated) {
    return {.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT | VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT,
            .requiredFlags = kReachable,
            .preferredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  }
  // Past the budget, drivers spill to system memory without a word, and everything crawls.
  return {.flags = VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT, .requiredFlags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
}

}  // namespace

Buffer::Buffer(Device& device, Memory memory, std::uint64_t bytes, std::string_view purpose) : bytes_(bytes) {
  using Usage = vk::BufferUsageFlagBits;
  const VkBufferCreateInfo info =
      vk::BufferCreateInfo{.size = bytes, .usage = Usage::eStorageBuffer | Usage::eTransferSrc | Usage::eTransferDst};
  const VmaAllocationCreateInfo where = placement(memory, device.caps().info.kind);
  VkBuffer buffer = nullptr;
  VmaAllocation allocation = nullptr;
  VmaAllocationInfo made{};
  const VkResult result = device.next_allocation_fails()
                              ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                              : vmaCreateBuffer(device.allocator(), &info, &where, &buffer, &allocation, &made);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    fail(
        ErrorKind::out_of_memory,
        "{} has no room for {} ({} needed, {} free, {} already taken by this model). Use a smaller --context or model, "
        "or --backend cpu.",
        device.caps().info.name, purpose, human_size(bytes), human_size(device.free_bytes()),
        human_size(device.allocated_bytes()));
  }
  vk::detail::resultCheck(vk::Result{result}, "vmaCreateBuffer");
  owner_ = {buffer, {.allocator = device.allocator(), .allocation = allocation}};
  mapped_ = made.pMappedData;
}

void check_binding(const Device& device, std::uint64_t bytes, std::string_view purpose) {
  const Capabilities& caps = device.caps();
  if (bytes <= caps.max_binding_bytes) return;
  fail(ErrorKind::out_of_memory,
       "{} takes buffers of at most {}, but {} needs {}. Use a smaller --context, or --backend cpu.", caps.info.name,
       human_size(caps.max_binding_bytes), purpose, human_size(bytes));
}

}  // namespace scoria::vulkan
