// The memory allocator is a header-only library, and this is its one translation unit.
#include "backends/vulkan/api.hpp"

#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
