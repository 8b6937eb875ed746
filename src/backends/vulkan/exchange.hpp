#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "backends/vulkan/dispatches.hpp"

namespace scoria::vulkan {

// Moves a program's input and results between the host and the workspace.
//
// A model that is split between back ends does so several times for each token. So small ones pass through a buffer in
// host memory, which the step's own commands copy. Large ones take a submission each, and no memory meanwhile.
class Exchange {
 public:
  Exchange(Device& device, const Plan& plan, const Dispatches& dispatches);

  // These two begin and end the commands of a step.
  void record_arrival(const vk::raii::CommandBuffer& commands) const;
  void record_departure(const vk::raii::CommandBuffer& commands) const;

  // Only while no step runs. Both are [rows, cols], without the padding that rows have on the device.
  void write(std::span<const float> input);
  std::vector<float> read(ValueId result, RowRange rows) const;

 private:
  Device& device_;
  const Plan& plan_;
  const Dispatches& dispatches_;
  std::optional<ValueId> input_;
  std::map<ValueId, std::uint64_t> offsets_;  // in passage_, of the values that pass through it
  Buffer passage_;
};

}  // namespace scoria::vulkan
