#pragma once

#include "base/operating_system.hpp"

namespace scoria::vulkan {

inline constexpr const char* kLoader = kIsWindows ? "vulkan-1.dll" : "libvulkan.so.1";

// Null if no loader is installed. It is never closed, because drivers leave threads behind.
void* find_in_loader(const char* symbol);

}  // namespace scoria::vulkan
