#pragma once

#include <memory>

#include "backends/vulkan/context.hpp"

namespace scoria::vulkan {

std::unique_ptr<Program> make_program(Context& context, const Plan& plan);

}  // namespace scoria::vulkan
