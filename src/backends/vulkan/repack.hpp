// The device's one layout for matrices, which decode and prefill kernels share. Nothing is rounded on the way.
// GLSL twin: shaders/include/weights.glsl.
//
// A matrix is a run of tiles of 16 rows. Threads that sit side by side take rows that do, so within a tile the row is
// always the fastest index, and every load is aligned and coalesced. A tile has up to four planes:
//
//   low     [group, vector, row] 16 bytes   floats, 8-bit codes, or the low 4 bits of narrower ones
//   high    [group, row] 4 or 8 bytes       the rest of 5- and 6-bit codes
//   scales  [group, row] 2 bytes            as quant/weight_type.hpp gives them
//   supers  [group / 8, row] 4 bytes        likewise
//
// That is 2.8% more than the file for Q4_K, 2.3% for Q5_K, 1.0% for Q6_K and the same for the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/plan.hpp"

namespace scoria::vulkan {

inline constexpr int kTileRows = 16;

struct TileLayout {
  TileLayout(const WeightType& weight_type, std::int64_t columns);

  std::size_t bytes() const { return words * sizeof(std::uint32_t); }

  const WeightType* type;
  std::int64_t cols;
  std::size_t groups;
  // In 32-bit words.
  std::size_t high_at;
  std::size_t scales_at;
  std::size_t supers_at;
  std::size_t words;
};

// The rows that a projection takes in a stacked matrix: whole quads, twice as many if it is gated.
std::int64_t stacked_rows(const op::Projection& projection);

// Where a stacked row comes from. Rows are ordered so that each quad holds all that its epilogue combines: two gates
// and their two ups, or two RoPE pairs.
struct SourceRow {
  const Weight* weight = nullptr;  // null for padding
  std::int64_t row = 0;
};

SourceRow source_of(const op::Projection& projection, std::int64_t stacked_row);

// Stacks projections of one type and width, and writes one tile of them.
void repack_tile(const TileLayout& layout, std::span<const op::Projection> parts, std::int64_t tile,
                 std::span<std::uint32_t> out);

// Their biases in the same order, with zeros for those that have none.
std::vector<float> stacked_bias(std::span<const op::Projection> parts);

}  // namespace scoria::vulkan
