#pragma once

#include <memory>

#include "backends/vulkan/vulkan_backend.hpp"
#include "graph/eager.hpp"

namespace scoria::vulkan {

// Of the options, it heeds the device, the faults and validation.
std::unique_ptr<eager::Device> make_eager_device(Options options);

}  // namespace scoria::vulkan
