#pragma once

#include <initializer_list>
#include <memory>

#include "backends/vulkan/capabilities.hpp"
#include "backends/vulkan/instance.hpp"

namespace scoria::vulkan {

// A logical device with the features of one tier, its compute queue and its allocator.
class Device {
 public:
  explicit Device(const Options& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() = default;

  const vk::raii::Device& handle() const { return device_; }
  const Capabilities& caps() const { return caps_; }
  Tier tier() const { return tier_; }
  const DeviceFaults& faults() const { return faults_; }
  bool has_timestamps() const { return timestamp_bits_ > 0; }
  double seconds_between(std::uint64_t earlier_ticks, std::uint64_t later_ticks) const;
  // Whether its memory is the host's, which then writes to it directly.
  bool shares_memory() const;
  VmaAllocator allocator() const { return allocator_.get(); }
  std::uint64_t allocated_bytes() const;
  std::uint64_t free_bytes() const;  // of the budget for device memory

  // Counts an allocation, and says whether it is past the device's limit or a test wants it to fail.
  bool next_allocation_fails(std::uint64_t bytes);

  // A command buffer that is already recording.
  vk::raii::CommandBuffer begin_commands();
  // Makes what earlier commands wrote, in any submission, visible to later commands and, after a wait, to the host.
  void full_barrier(const vk::raii::CommandBuffer& commands) const;
  // The same between dispatches only, which is cheaper.
  void compute_barrier(const vk::raii::CommandBuffer& commands) const;

  // Returns the point on the timeline that the queue passes when the commands are done.
  std::uint64_t submit(std::initializer_list<vk::CommandBuffer> commands);
  std::uint64_t submit(const vk::raii::CommandBuffer& commands) { return submit({*commands}); }
  bool has_passed(std::uint64_t point) const { return timeline_.getCounterValue() >= point; }
  void wait(std::uint64_t point) const;
  // Waits for all submissions, for destructors: a lost device has nothing left to wait for.
  void drain() const noexcept;

 private:
  struct DestroyAllocator {
    void operator()(VmaAllocator allocator) const { vmaDestroyAllocator(allocator); }
  };

  void create_device(const vk::raii::PhysicalDevice& physical, std::uint32_t family);
  void create_allocator(const vk::raii::PhysicalDevice& physical);

  std::shared_ptr<const Instance> instance_;
  DeviceFaults faults_;
  Capabilities caps_;
  Tier tier_ = Tier::fp32;
  std::uint32_t timestamp_bits_ = 0;
  vk::raii::Device device_ = nullptr;
  vk::raii::Queue queue_ = nullptr;
  vk::raii::CommandPool command_pool_ = nullptr;
  vk::raii::Semaphore timeline_ = nullptr;
  std::unique_ptr<VmaAllocator_T, DestroyAllocator> allocator_;
  std::uint64_t submissions_ = 0;
  int allocations_ = 0;
};

// Rethrows the Vulkan exception being handled as an Error that says what to do about it.
[[noreturn]] void rethrow_as_error(const vk::SystemError& error);

// Runs `action`, turning Vulkan's exceptions into ours. Every entry to the back end goes through it.
template <typename Action>
decltype(auto) guarded(const Action& action) {
  try {
    return action();
  } catch (const vk::SystemError& error) {
    rethrow_as_error(error);
  }
}

}  // namespace scoria::vulkan
