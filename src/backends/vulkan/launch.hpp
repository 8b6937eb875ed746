// One dispatch of a kernel, as lowering describes it.
#pragma once

#include <array>
#include <bit>
#include <initializer_list>
#include <map>
#include <string>
#include <type_traits>
#include <variant>

#include "backends/vulkan/buffer.hpp"
#include "backends/vulkan/shader.hpp"

namespace scoria::vulkan {

// A piece of a program's working memory, whose place is known only once all launches are.
struct Scratch {
  std::size_t index = 0;
};

using Place = std::variant<Range, Scratch>;

// A specialization constant: a whole number, bool, enum or float.
struct Constant {
  template <typename T>
  Constant(std::string_view constant, T value) : name(constant) {
    if constexpr (std::is_floating_point_v<T>) {
      bits = std::bit_cast<std::uint32_t>(value);
    } else {
      bits = static_cast<std::uint32_t>(value);
    }
  }

  std::string_view name;
  std::uint32_t bits;
};

// All that makes one pipeline differ from another.
struct Kernel {
  const Shader* shader = nullptr;
  std::map<std::uint32_t, std::uint32_t> constants;  // by id
  std::uint32_t subgroup_size = 0;                   // 0 leaves it to the driver
  bool unrolled = true;

  auto operator<=>(const Kernel&) const = default;
};

// GLSL twin: common.glsl.
struct PushConstants {
  std::array<std::uint32_t, 3> first_workgroup{};
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;
};

// What a launch costs: for profiles, and for sizing submissions.
struct Cost {
  Rows rows = Rows::tokens;
  std::uint64_t weight_bytes = 0;
  double share_per_row = 1;  // of the weights, that a row reads: less than all for experts
  bool rows_apart = false;   // each row reads its share anew
  std::uint64_t flops_per_row = 0;
  std::uint64_t bytes_per_span = 0;  // of recurrent state
  // Attention, per cached position.
  std::uint64_t bytes_per_key = 0;
  std::uint64_t flops_per_key = 0;
  int window = 0;
};

struct Launch {
  Launch(std::string_view shader, std::uint32_t threads) : label(shader), kernel{.shader = &Shader::named(shader)} {
    set({{"THREADS", threads}});
  }

  void set(std::initializer_list<Constant> constants) {
    for (const Constant& c : constants) kernel.constants[kernel.shader->constant_id(c.name)] = c.bits;
  }

  // Buffers that the constants leave unused need not be bound.
  void bind(std::string_view block, const Place& place) { places[kernel.shader->binding(block)] = place; }

  template <typename X, typename Y = int, typename Z = int>
  void set_grid(X x, Y y = 1, Z z = 1) {
    grid = {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z)};
  }

  std::string label;
  std::string choice;  // the choice of tile that shaped it, if any
  Kernel kernel;
  std::map<std::uint32_t, Place> places;  // by binding
  std::array<std::uint32_t, 3> grid{1, 1, 1};
  PushConstants push;
  Cost cost;
  int stage = 0;  // see schedule.hpp
};

}  // namespace scoria::vulkan
