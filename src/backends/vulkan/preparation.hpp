#pragma once

#include <span>

#include "backends/vulkan/context.hpp"

namespace scoria::vulkan {

// As Backend::prepare(). It counts all the memory before it takes any.
void prepare(Context& context, std::span<const Plan> soon, std::span<const Plan> later);

}  // namespace scoria::vulkan
