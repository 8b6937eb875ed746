#include "backends/vulkan/device.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "base/error.hpp"

namespace scoria::vulkan {
namespace {

// Buffers over half of this get memory of their own, so that little is held and unused.
constexpr VkDeviceSize kMemoryBlockBytes = VkDeviceSize{32} << 20;

Tier choose_tier(const DeviceInfo& info, const Options& options) {
  if (info.tiers.empty()) {
    fail(ErrorKind::unsupported,
         "{} lacks Vulkan 1.2, 256 threads a workgroup, 32 KB of shared memory or {} buffers a kernel. Update its "
         "driver, or use --backend cpu.",
         info.name, kKernelBuffers);
  }
  const Tier tier = options.tier.value_or(info.best_tier);
  if (std::ranges::find(info.tiers, tier) == info.tiers.end()) {
    fail(ErrorKind::unsupported, "{} cannot run the {} tier. Choose one of: {}.", info.name, name_of(tier),
         fmt::join(info.tiers | std::views::transform([](Tier t) { return name_of(t); }), ", "));
  }
  return options.precision == Precision::exact ? Tier::fp32 : tier;
}

// A queue without graphics, if there is one, does not hold up the desktop.
std::uint32_t choose_queue_family(const std::vector<vk::QueueFamilyProperties>& families) {
  std::optional<std::uint32_t> shared_with_graphics;
  for (std::uint32_t i = 0; i < families.size(); ++i) {
    if (!(families[i].queueFlags & vk::QueueFlagBits::eCompute)) continue;
    if (!(families[i].queueFlags & vk::QueueFlagBits::eGraphics)) return i;
    if (!shared_with_graphics) shared_with_graphics = i;
  }
  if (!shared_with_graphics) fail(ErrorKind::unsupported, "This GPU has no compute queue. Use --backend cpu.");
  return *shared_with_graphics;
}

std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets_of(VmaAllocator allocator) {
  std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
  vmaGetHeapBudgets(allocator, budgets.data());
  return budgets;
}

}  // namespace

Device::Device(const Options& options)
    : instance_(options.on_validation_message ? std::make_shared<Instance>(options.on_validation_message)
                                              : Instance::shared()),
      faults_(options.faults) {
  const std::vector<vk::raii::PhysicalDevice> devices = instance_->devices();
  if (options.device < 0 || options.device >= std::ssize(devices)) {
    fail(ErrorKind::not_found, "There is no Vulkan device {}. `scoria devices` lists them.", options.device);
  }
  const vk::raii::PhysicalDevice& physical = devices[static_cast<std::size_t>(options.device)];
  caps_ = probe(physical, options.device, instance_->api_version());
  caps_.max_allocation_bytes = faults_.max_allocation_bytes.value_or(caps_.max_allocation_bytes);
  caps_.max_binding_bytes =
      std::min(faults_.max_binding_bytes.value_or(caps_.max_binding_bytes), caps_.max_allocation_bytes);
  caps_.timestamp_seconds *= faults_.slowdown.value_or(1);
  caps_.max_workgroups = faults_.max_workgroups.value_or(caps_.max_workgroups);
  tier_ = choose_tier(caps_.info, options);

  const std::vector<vk::QueueFamilyProperties> families = physical.getQueueFamilyProperties();
  const std::uint32_t family = choose_queue_family(families);
  timestamp_bits_ = families[family].timestampValidBits;
  create_device(physical, family);
  create_allocator(physical);
  queue_ = device_.getQueue(family, 0);
  command_pool_ = device_.createCommandPool({.queueFamilyIndex = family});
  const vk::SemaphoreTypeCreateInfo timeline{.semaphoreType = vk::SemaphoreType::eTimeline};
  timeline_ = device_.createSemaphore({.pNext = &timeline});
}

// Only the tier's own features are enabled, so that validation proves that its kernels need no more.
void Device::create_device(const vk::raii::PhysicalDevice& physical, std::uint32_t family) {
  std::vector<const char*> extensions;
  void* chain = nullptr;
  const auto enable_if_listed = [&](const char* extension) {
    if (caps_.extensions.contains(extension)) extensions.push_back(extension);
  };
  const auto link = [&](auto& features) { features.pNext = std::exchange(chain, &features); };

  const vk::Bool32 matrices = tier_ >= Tier::coopmat ? vk::True : vk::False;
  vk::PhysicalDeviceVulkan12Features core{.shaderFloat16 = matrices,
                                          .timelineSemaphore = vk::True,
                                          .vulkanMemoryModel = matrices,
                                          .vulkanMemoryModelDeviceScope = matrices};
  vk::PhysicalDeviceShaderIntegerDotProductFeatures dot{.shaderIntegerDotProduct = vk::True};
  vk::PhysicalDeviceSubgroupSizeControlFeatures sizes{.subgroupSizeControl = vk::True,
                                                      .computeFullSubgroups = vk::True};
  vk::PhysicalDeviceCooperativeMatrixFeaturesKHR coopmat{.cooperativeMatrix = vk::True};
  vk::PhysicalDeviceMaintenance4Features spirv_1_6{.maintenance4 = vk::True};
  vk::PhysicalDeviceCooperativeMatrix2FeaturesNV coopmat2{.cooperativeMatrixReductions = vk::True,
                                                          .cooperativeMatrixConversions = vk::True,
                                                          .cooperativeMatrixPerElementOperations = vk::True};
  link(core);
  enable_if_listed(vk::EXTMemoryBudgetExtensionName);
  enable_if_listed("VK_KHR_portability_subset");
  if (tier_ >= Tier::dot) {
    link(dot);
    enable_if_listed(vk::KHRShaderIntegerDotProductExtensionName);
  }
  if (tier_ >= Tier::coopmat) {
    link(sizes);
    link(coopmat);
    enable_if_listed(vk::EXTSubgroupSizeControlExtensionName);
    enable_if_listed(vk::KHRCooperativeMatrixExtensionName);
  }
  if (tier_ >= Tier::coopmat2) {
    link(spirv_1_6);
    link(coopmat2);
    enable_if_listed(vk::NVCooperativeMatrix2ExtensionName);
  }

  const float priority = 1;
  const vk::DeviceQueueCreateInfo queue{.queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority};
  device_ = physical.createDevice({.pNext = chain,
                                   .queueCreateInfoCount = 1,
                                   .pQueueCreateInfos = &queue,
                                   .enabledExtensionCount = count_of(extensions),
                                   .ppEnabledExtensionNames = extensions.data()});
}

void Device::create_allocator(const vk::raii::PhysicalDevice& physical) {
  const auto* const loaded = instance_->handle().getDispatcher();
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = loaded->vkGetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = loaded->vkGetDeviceProcAddr};
  const bool knows_budget = caps_.extensions.contains(vk::EXTMemoryBudgetExtensionName);
  const VmaAllocatorCreateInfo info{
      .flags = knows_budget ? VmaAllocatorCreateFlags{VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT} : 0U,
      .physicalDevice = *physical,
      .device = *device_,
      .preferredLargeHeapBlockSize = std::min(kMemoryBlockBytes, caps_.max_allocation_bytes),
      .pVulkanFunctions = &functions,
      .instance = *instance_->handle(),
      .vulkanApiVersion = vk::ApiVersion12,
  };
  VmaAllocator allocator = nullptr;
  vk::detail::resultCheck(vk::Result{vmaCreateAllocator(&info, &allocator)}, "vmaCreateAllocator");
  allocator_.reset(allocator);
}

// A clock of few bits wraps around within the hour.
double Device::seconds_between(std::uint64_t earlier_ticks, std::uint64_t later_ticks) const {
  const std::uint64_t mask = std::numeric_limits<std::uint64_t>::max() >> (64 - timestamp_bits_);
  return static_cast<double>((later_ticks - earlier_ticks) & mask) * caps_.timestamp_seconds;
}

bool Device::shares_memory() const {
  const DeviceInfo::Kind kind = caps_.info.kind;
  return (kind == DeviceInfo::Kind::integrated || kind == DeviceInfo::Kind::software) && !faults_.separate_memory;
}

bool Device::next_allocation_fails(std::uint64_t bytes) {
  const bool is_chosen = allocations_ == faults_.failing_allocation;
  if (allocations_ <= faults_.failing_allocation) ++allocations_;  // no further: a server would pass any int in weeks
  return is_chosen || bytes > caps_.max_allocation_bytes || (faults_.memory_bytes && bytes > free_bytes());
}

std::uint64_t Device::allocated_bytes() const {
  std::uint64_t bytes = 0;
  for (const VmaBudget& heap : budgets_of(allocator())) bytes += heap.statistics.blockBytes;
  return bytes;
}

std::uint64_t Device::free_bytes() const {
  const VkPhysicalDeviceMemoryProperties* memory = nullptr;
  vmaGetMemoryProperties(allocator(), &memory);
  const auto budgets = budgets_of(allocator());
  std::uint64_t free = 0;
  for (std::uint32_t i = 0; i < memory->memoryHeapCount; ++i) {
    const std::uint64_t left = budgets.at(i).budget - std::min(budgets.at(i).budget, budgets.at(i).usage);
    if (shares_memory()) {
      free += left;
    } else if ((memory->memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
      free = std::max(free, left);
    }
  }
  if (!faults_.memory_bytes) return free;
  return std::min(free, *faults_.memory_bytes - std::min(*faults_.memory_bytes, allocated_bytes()));
}

vk::raii::CommandBuffer Device::begin_commands() {
  vk::raii::CommandBuffer commands =
      std::move(device_.allocateCommandBuffers({.commandPool = command_pool_, .commandBufferCount = 1}).front());
  commands.begin({});
  return commands;
}

void Device::full_barrier(const vk::raii::CommandBuffer& commands) const {
  using Stage = vk::PipelineStageFlagBits;
  using Access = vk::AccessFlagBits;
  const vk::AccessFlags writes = Access::eShaderWrite | Access::eTransferWrite;
  const vk::MemoryBarrier barrier{
      .srcAccessMask = writes,
      .dstAccessMask = writes | Access::eShaderRead | Access::eTransferRead | Access::eHostRead};
  const vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  commands.pipelineBarrier(stages, stages | Stage::eHost, {}, barrier, {}, {});
}

void Device::compute_barrier(const vk::raii::CommandBuffer& commands) const {
  if (faults_.omit_barriers) return;
  using Access = vk::AccessFlagBits;
  const vk::MemoryBarrier barrier{.srcAccessMask = Access::eShaderWrite,
                                  .dstAccessMask = Access::eShaderRead | Access::eShaderWrite};
  const vk::PipelineStageFlags stage = vk::PipelineStageFlagBits::eComputeShader;
  commands.pipelineBarrier(stage, stage, {}, barrier, {}, {});
}

std::uint64_t Device::submit(std::initializer_list<vk::CommandBuffer> commands) {
  if (faults_.lost_at_submission && std::cmp_greater_equal(submissions_, *faults_.lost_at_submission)) {
    throw vk::DeviceLostError("vkQueueSubmit");
  }
  const std::uint64_t point = submissions_ + 1;
  const vk::TimelineSemaphoreSubmitInfo signal{.signalSemaphoreValueCount = 1, .pSignalSemaphoreValues = &point};
  queue_.submit(vk::SubmitInfo{.pNext = &signal,
                               .commandBufferCount = count_of(commands),
                               .pCommandBuffers = commands.begin(),
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &*timeline_});
  return submissions_ = point;
}

void Device::wait(std::uint64_t point) const {
  const vk::SemaphoreWaitInfo info{.semaphoreCount = 1, .pSemaphores = &*timeline_, .pValues = &point};
  try {
    while (device_.waitSemaphores(info, std::numeric_limits<std::uint64_t>::max()) == vk::Result::eTimeout) {
    }
  } catch (const vk::SystemError&) {
    drain();  // callers now free what they waited for, which a device that is not lost may still be using
    throw;
  }
}

void Device::drain() const noexcept {
  device_.getDispatcher()->vkDeviceWaitIdle(*device_);
}

void rethrow_as_error(const vk::SystemError& error) {
  switch (static_cast<vk::Result>(error.code().value())) {
    case vk::Result::eErrorDeviceLost:
      fail(ErrorKind::device,
           "The GPU stopped responding and its driver reset it. Try again; if it recurs, run `scoria selftest`, and "
           "use a lower --tier or --backend cpu.");
    case vk::Result::eErrorOutOfDeviceMemory:
    case vk::Result::eErrorOutOfHostMemory:
      fail(ErrorKind::out_of_memory,
           "The GPU's driver ran out of memory. Close other programs, or use a smaller --context or model.");
    default: fail(ErrorKind::device, "The GPU's driver failed ({}). Update it, or use --backend cpu.", error.what());
  }
}

}  // namespace scoria::vulkan
