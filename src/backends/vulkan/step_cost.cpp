#include "backends/vulkan/step_cost.hpp"

#include <algorithm>
#include <cmath>

namespace scoria::vulkan {
namespace {

// By the last of this many positions.
std::uint64_t keys_seen(const Cost& cost, std::uint64_t positions) {
  return cost.window > 0 ? std::min(positions, static_cast<std::uint64_t>(cost.window)) : positions;
}

// By all of them together.
std::uint64_t all_keys_seen(const Cost& cost, std::uint64_t positions) {
  const std::uint64_t most = keys_seen(cost, positions);
  return most * (most + 1) / 2 + (positions - most) * most;
}

}  // namespace

Effort effort_of(const Cost& cost, const Step& step) {
  const std::size_t rows =
      cost.rows == Rows::outputs ? step.outputs.size() : static_cast<std::size_t>(step.token_count());
  // For experts, what evenly spread choices would touch.
  const auto count = static_cast<double>(rows);
  const double share = cost.rows_apart ? count * cost.share_per_row : 1 - std::pow(1 - cost.share_per_row, count);
  Effort effort{.bytes = static_cast<std::uint64_t>(share * static_cast<double>(cost.weight_bytes)),
                .flops = cost.flops_per_row * rows};
  for (const Span& span : step.spans) {
    const auto begin = static_cast<std::uint64_t>(span.first_position);
    const std::uint64_t end = begin + span.tokens.size();
    effort.bytes += cost.bytes_per_span + cost.bytes_per_key * keys_seen(cost, end);
    effort.flops += cost.flops_per_key * (all_keys_seen(cost, end) - all_keys_seen(cost, begin));
  }
  return effort;
}

std::vector<Cost> summed_costs(std::span<const Launch> launches) {
  std::vector<Cost> sums;
  for (const Launch& launch : launches) {
    const Cost& cost = launch.cost;
    const auto sum = std::ranges::find_if(sums, [&](const Cost& other) {
      return other.rows == cost.rows && other.share_per_row == cost.share_per_row &&
             other.rows_apart == cost.rows_apart && other.window == cost.window;
    });
    if (sum == sums.end()) {
      sums.push_back(cost);
      continue;
    }
    for (const auto field : {&Cost::weight_bytes, &Cost::flops_per_row, &Cost::bytes_per_span, &Cost::bytes_per_key,
                             &Cost::flops_per_key}) {
      (*sum).*field += cost.*field;
    }
  }
  return sums;
}

}  // namespace scoria::vulkan
