#include "backends/vulkan/profile.hpp"

#include "backends/vulkan/step_cost.hpp"
#include "base/error.hpp"
#include "graph/kernel_times.hpp"

namespace scoria::vulkan {

Profiler::Profiler(const Device& device, std::size_t dispatches)
    : device_(device), marks_(static_cast<std::uint32_t>(dispatches) + 1) {
  if (!device.has_timestamps()) {
    fail(ErrorKind::unsupported, "{} cannot time its kernels. Leave out --profile.", device.caps().info.name);
  }
  queries_ = device.handle().createQueryPool({.queryType = vk::QueryType::eTimestamp, .queryCount = marks_});
}

void Profiler::mark(const vk::raii::CommandBuffer& commands, std::size_t index) const {
  if (index == 0) commands.resetQueryPool(queries_, 0, marks_);
  commands.writeTimestamp(vk::PipelineStageFlagBits::eComputeShader, queries_, static_cast<std::uint32_t>(index));
}

std::vector<KernelTime> Profiler::times(std::span<const Launch> launches, const Step& step) const {
  const std::vector<std::uint64_t> ticks =
      queries_
          .getResults<std::uint64_t>(0, marks_, marks_ * sizeof(std::uint64_t), sizeof(std::uint64_t),
                                     vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .value;
  std::vector<KernelTime> totals;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const Effort effort = effort_of(launches[i].cost, step);
    add_to_profile(totals, {.name = launches[i].label,
                            .calls = 1,
                            .seconds = device_.seconds_between(ticks[i], ticks[i + 1]),
                            .bytes = effort.bytes,
                            .flops = effort.flops});
  }
  return totals;
}

}  // namespace scoria::vulkan
