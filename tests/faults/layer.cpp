// A Vulkan layer that makes any driver fail, for as long as a file of the fault's name is in $FAULTS_FOLDER:
//
//   lost       a submission loses its device, for good
//   exhausted  submissions and allocations find no memory
//   gone       no device can be opened
#include <vulkan/vk_layer.h>
#include <vulkan/vulkan.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

namespace {

struct Device {
  VkDevice handle = nullptr;
  PFN_vkGetDeviceProcAddr find_next = nullptr;
  bool is_lost = false;
};

PFN_vkGetInstanceProcAddr find_next_of_instance = nullptr;
std::mutex mutex;
std::map<const void*, Device> devices;  // by the loader's table, with which a device and its queues begin

template <typename Handle>
Device& device_of(Handle handle) {
  const std::scoped_lock lock(mutex);
  return devices[*reinterpret_cast<const void* const*>(handle)];
}

bool has_fault(const char* name) {
  static const char* const kFolder = std::getenv("FAULTS_FOLDER");
  std::error_code ignored;
  return kFolder != nullptr && std::filesystem::exists(std::filesystem::path(kFolder) / name, ignored);
}

template <typename... Rest, typename Handle>
VkResult call_next(const char* name, Handle handle, Rest... rest) {
  const Device& device = device_of(handle);
  return reinterpret_cast<VkResult (*)(Handle, Rest...)>(device.find_next(device.handle, name))(handle, rest...);
}

// Takes this layer's link out of the loader's chain.
template <typename Info>
auto take_link(const void* chain, VkStructureType type) {
  const auto* info = static_cast<const Info*>(chain);
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO) info = static_cast<const Info*>(info->pNext);
  auto* const link = info->u.pLayerInfo;
  const_cast<Info*>(info)->u.pLayerInfo = link->pNext;
  return link;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator, VkInstance* made) {
  find_next_of_instance =
      take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
          ->pfnNextGetInstanceProcAddr;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find_next_of_instance(nullptr, "vkCreateInstance"));
  return create(info, allocator, made);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* made) {
  if (has_fault("gone")) return VK_ERROR_INITIALIZATION_FAILED;
  const auto* link = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(link->pfnNextGetInstanceProcAddr(nullptr, "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, made);
  if (result == VK_SUCCESS) device_of(*made) = {*made, link->pfnNextGetDeviceProcAddr};
  return result;
}

VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
  Device& device = device_of(queue);
  device.is_lost = device.is_lost || has_fault("lost");
  if (device.is_lost) return VK_ERROR_DEVICE_LOST;
  if (has_fault("exhausted")) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return call_next("vkQueueSubmit", queue, count, submissions, fence);
}

VkResult wait(VkDevice device, const VkSemaphoreWaitInfo* info, std::uint64_t timeout) {
  return device_of(device).is_lost ? VK_ERROR_DEVICE_LOST : call_next("vkWaitSemaphores", device, info, timeout);
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* allocator,
                  VkDeviceMemory* memory) {
  if (has_fault("exhausted")) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  return call_next("vkAllocateMemory", device, info, allocator, memory);
}

template <typename Function>
PFN_vkVoidFunction untyped(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction find_of_device(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return untyped(find_of_device);
  if (wanted == "vkQueueSubmit") return untyped(submit);
  if (wanted == "vkWaitSemaphores") return untyped(wait);
  if (wanted == "vkAllocateMemory") return untyped(allocate);
  return device_of(device).find_next(device, name);
}

PFN_vkVoidFunction find_of_instance(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetInstanceProcAddr") return untyped(find_of_instance);
  if (wanted == "vkCreateInstance") return untyped(create_instance);
  if (wanted == "vkCreateDevice") return untyped(create_device);
  return find_next_of_instance(instance, name);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] VkResult negotiate_fault_layer(VkNegotiateLayerInterface* versions) {
  versions->loaderLayerInterfaceVersion = 2;
  versions->pfnGetInstanceProcAddr = find_of_instance;
  versions->pfnGetDeviceProcAddr = find_of_device;
  versions->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
