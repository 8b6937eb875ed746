#pragma once

#include <array>

#include "backends/vulkan/device.hpp"
#include "backends/vulkan/pacing.hpp"

namespace scoria::vulkan {

// Times submissions with the device's clock, and tells a Pacer. On a device that has no clock, or no watchdog, the
// first guess stands.
class PacedQueue {
 public:
  PacedQueue(Device& device, double first_guess);

  // The most work for one submission, by those that have ended so far.
  double budget();

  // As Device::submit(). Both wait while many are in flight, so that what these show can shape the next.
  std::uint64_t replay(const vk::raii::CommandBuffer& commands, double work);
  std::uint64_t submit_once(vk::raii::CommandBuffer commands, double work);

 private:
  static constexpr std::uint32_t kInFlight = 4;

  struct Slot {
    // Each writes a timestamp.
    vk::raii::CommandBuffer before = nullptr;
    vk::raii::CommandBuffer after = nullptr;
    vk::raii::CommandBuffer kept = nullptr;
    double work = 0;
    std::uint64_t done_at = 0;
  };

  vk::raii::CommandBuffer record_timestamp(std::uint32_t query);
  void retire_oldest();

  Device& device_;
  Pacer pacer_;
  bool timed_;
  vk::raii::QueryPool queries_ = nullptr;  // [kInFlight, 2]
  std::array<Slot, kInFlight> slots_;
  std::uint64_t submitted_ = 0;
  std::uint64_t retired_ = 0;
};

}  // namespace scoria::vulkan
