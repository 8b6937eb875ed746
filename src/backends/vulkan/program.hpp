#pragma once

#include <memory>

#include "backends/vulkan/context.hpp"
#include "backends/vulkan/lowering.hpp"

namespace scoria::vulkan {

std::unique_ptr<Program> make_program(Context& context, const Plan& plan);

// A program's launches, of which the first copies a step from `host_steps` to `step`. `resident` notes what they need,
// and loads that if this is within its all_or_nothing().
Lowered lower_step(Context& context, Resident& resident, const CacheShape& cache, const Plan& plan, Range step,
                   Range host_steps);

}  // namespace scoria::vulkan
