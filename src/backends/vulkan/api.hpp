// Vulkan-Hpp and the memory allocator, configured once. Nothing links the loader: all calls go through pointers.
#pragma once

#define VK_NO_PROTOTYPES
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1

#include <fmt/format.h>
#include <vk_mem_alloc.h>

#include <cstdint>
#include <vulkan/vulkan_raii.hpp>

namespace scoria::vulkan {

// The size of a container, as Vulkan's structs take it.
template <typename Container>
std::uint32_t count_of(const Container& container) {
  return static_cast<std::uint32_t>(container.size());
}

}  // namespace scoria::vulkan
