// The device's one layout for matrices, which decode and prefill kernels share. Nothing is rounded on the way.
// GLSL twin: shaders/include/weights.glsl.
//
// A matrix is a run of tiles of 16 rows. Threads that sit side by side take rows that do, so within a tile the row is
// always the fastest index, and every load is aligned and coalesced. A group of 32 weights is a string of bytes:
// floats, or what quant/packing.hpp describes. It is cut by the binary digits of its length, and each piece has a
// plane:
//
//   vectors  [group, vector, row] 16 bytes
//   pairs    [group, row] 8 bytes
//   words    [group, row] 4 bytes
//   shorts   [group, row] 2 bytes
//   bytes    [group, row] 1 byte
//   supers   [group / 8, row] 2 or 4 bytes
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "quant/weight_type.hpp"

namespace scoria::vulkan {

inline constexpr int kTileRows = 16;

struct TileLayout {
  TileLayout(const WeightType& weight_type, std::int64_t columns);

  std::size_t bytes() const { return words * sizeof(std::uint32_t); }

  const WeightType* type;
  std::int64_t cols;
  std::size_t groups;  // in a row
  std::size_t words;   // in a tile
};

// `rows` point at rows as files hold them. A null one is padding, and reads as zeros.
void repack_tile(const TileLayout& layout, std::span<const std::byte* const, kTileRows> rows,
                 std::span<std::uint32_t> out);

// All the specialization constants of weights.glsl.
std::vector<std::pair<std::string_view, std::uint32_t>> constants_of(const TileLayout& layout);

// What kernels read as `Grid`; empty for a type that has none. It lives as long as the program.
std::span<const std::uint32_t> grid_of(const WeightType& type);

}  // namespace scoria::vulkan
