#include "backends/vulkan/profile.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

namespace scoria::vulkan {
namespace {

std::uint64_t keys_seen(const Cost& cost, std::int64_t positions) {
  return static_cast<std::uint64_t>(cost.window > 0 ? std::min<std::int64_t>(positions, cost.window) : positions);
}

void add_cost(KernelTime& total, const Cost& cost, const Step& step) {
  const std::size_t rows =
      cost.rows == Rows::outputs ? step.outputs.size() : static_cast<std::size_t>(step.token_count());
  // For experts, what evenly spread choices would touch.
  const double share = 1 - std::pow(1 - cost.share_per_row, static_cast<double>(rows));
  total.bytes += static_cast<std::uint64_t>(share * static_cast<double>(cost.weight_bytes));
  total.bytes += cost.bytes_per_span * step.spans.size();
  total.flops += cost.flops_per_row * rows;
  for (const Span& span : step.spans) {
    const std::int64_t end = span.first_position + std::ssize(span.tokens);
    total.bytes += cost.bytes_per_key * keys_seen(cost, end);
    for (std::int64_t p = span.first_position; p < end; ++p) total.flops += cost.flops_per_key * keys_seen(cost, p + 1);
  }
}

}  // namespace

std::uint64_t most_flops(const Cost& cost, const StepShape& shape) {
  const auto rows = static_cast<std::uint64_t>(cost.rows == Rows::outputs ? shape.outputs : shape.tokens);
  return rows * (cost.flops_per_row + cost.flops_per_key * keys_seen(cost, shape.depth));
}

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

std::vector<KernelTime> Profiler::times(const Dispatches& dispatches, const Step& step) const {
  const std::vector<std::uint64_t> ticks =
      queries_
          .getResults<std::uint64_t>(0, marks_, marks_ * sizeof(std::uint64_t), sizeof(std::uint64_t),
                                     vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait)
          .value;
  std::vector<KernelTime> totals;
  for (std::size_t i = 0; i < dispatches.size(); ++i) {
    const Launch& launch = dispatches.launch(i);
    auto total = std::ranges::find(totals, launch.label, &KernelTime::name);
    if (total == totals.end()) total = totals.insert(total, {.name = launch.label});
    ++total->calls;
    total->seconds += static_cast<double>(ticks[i + 1] - ticks[i]) * device_.caps().timestamp_seconds;
    add_cost(*total, launch.cost, step);
  }
  return totals;
}

}  // namespace scoria::vulkan
