#pragma once

#include <span>
#include <vector>

#include "backends/vulkan/launch.hpp"

namespace scoria::vulkan {

// Times dispatches one by one with the device's clock. Each then includes a barrier, as a stage does.
class Profiler {
 public:
  Profiler(const Device& device, std::size_t dispatches);

  // Call it before each dispatch, and after the last.
  void mark(const vk::raii::CommandBuffer& commands, std::size_t index) const;

  // Once the commands have run: the totals by label, in order of first use.
  std::vector<KernelTime> times(std::span<const Launch> launches, const Step& step) const;

 private:
  const Device& device_;
  std::uint32_t marks_;
  vk::raii::QueryPool queries_ = nullptr;
};

}  // namespace scoria::vulkan
