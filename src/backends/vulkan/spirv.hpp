#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace scoria::vulkan {

struct Spirv {
  std::string_view name;
  std::span<const std::uint32_t> words;
};

// Every kernel that CMakeLists.txt lists, compiled at build time.
std::span<const Spirv> embedded_spirv();

}  // namespace scoria::vulkan
