#pragma once

#include <vector>

#include "backends/vulkan/context.hpp"

namespace scoria::vulkan {

// As Backend::tune.
std::vector<TunedKernel> tune(Context& context, const Plan& plan, const Step& step, double seconds);

}  // namespace scoria::vulkan
