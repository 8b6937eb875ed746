// What launches cost in a given step, at its real number of tokens and depth.
#pragma once

#include <span>
#include <vector>

#include "backends/vulkan/launch.hpp"

namespace scoria::vulkan {

struct Effort {
  std::uint64_t bytes = 0;  // of weights, cache and state
  std::uint64_t flops = 0;

  // Both in one number, in flops. A GPU reads a byte in the time of some tens of them.
  double work() const { return static_cast<double>(flops) + 32 * static_cast<double>(bytes); }
};

// Allocates nothing.
Effort effort_of(const Cost& cost, const Step& step);

// A few costs whose efforts add up to those of all the launches, in any step.
std::vector<Cost> summed_costs(std::span<const Launch> launches);

}  // namespace scoria::vulkan
