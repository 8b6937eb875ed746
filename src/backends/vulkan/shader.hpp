#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "backends/vulkan/spirv.hpp"

namespace scoria::vulkan {

// A kernel and its interface, read from its SPIR-V, so that the GLSL is the only place that numbers anything.
class Shader {
 public:
  explicit Shader(const Spirv& spirv);

  static const Shader& named(std::string_view name);

  // The code, with its requests to unroll loops kept or turned into their opposite.
  std::vector<std::uint32_t> words(bool unrolled) const;

  // By the names in the GLSL: a constant's own, a buffer's block name. An unknown name is a bug, and throws.
  std::uint32_t constant_id(std::string_view name) const;
  std::uint32_t binding(std::string_view block) const;

  // Every binding, and whether the kernel may write it.
  const std::map<std::uint32_t, bool>& writes() const { return writes_; }

 private:
  using Numbers = std::map<std::string, std::uint32_t, std::less<>>;

  std::uint32_t find(const Numbers& numbers, std::string_view name) const;

  Spirv spirv_;
  Numbers constant_ids_;
  Numbers bindings_;
  std::map<std::uint32_t, bool> writes_;
};

}  // namespace scoria::vulkan
