#pragma once

#include <span>

#include "backends/vulkan/context.hpp"
#include "graph/footprint.hpp"

namespace scoria::vulkan {

// As in Backend. Each lowers the plans for itself, as a program does again: launches name buffers, and measuring has
// none that last, nor has preparing those of a program.
Footprint measure(Context& context, std::span<const Plan> plans, const CacheShape& cache);
void prepare(Context& context, std::span<const Plan> soon, std::span<const Plan> later);

}  // namespace scoria::vulkan
