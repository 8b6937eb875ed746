#include "backends/vulkan/repack.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::size_t kVectorWords = 4;
constexpr std::size_t kQuads = kGroupWeights / 4;

std::size_t low_vectors(const WeightType& type) {
  return type.bits < 8 ? 1 : static_cast<std::size_t>(type.bits) / 4;
}

std::size_t high_words(const WeightType& type) {
  return type.bits < 8 ? static_cast<std::size_t>(type.bits) - 4 : 0;
}

bool has_supers(const WeightType& type) {
  return type.coding == Coding::scale_min || type.coding == Coding::scale_16;
}

std::uint32_t* low_vector(const TileLayout& layout, std::span<std::uint32_t> tile, std::size_t vector,
                          std::size_t row) {
  return &tile.first(layout.high_at)[(vector * kTileRows + row) * kVectorWords];
}

void pack_floats(const TileLayout& layout, const std::byte* source, std::size_t row, std::span<std::uint32_t> tile) {
  constexpr std::size_t kVectorBytes = kVectorWords * sizeof(std::uint32_t);
  const std::size_t bytes = layout.type->bytes(layout.cols);
  const std::size_t whole = bytes / kVectorBytes;
  for (std::size_t vector = 0; vector < whole; ++vector) {
    std::memcpy(low_vector(layout, tile, vector, row), source + vector * kVectorBytes, kVectorBytes);
  }
  if (const std::size_t rest = bytes % kVectorBytes; rest != 0) {
    std::memcpy(low_vector(layout, tile, whole, row), source + whole * kVectorBytes, rest);
  }
}

// A word holds the codes of four weights, in the order 0, 2, 1, 3.
template <int Bits>
void pack_group(const TileLayout& layout, const std::uint8_t* codes, std::size_t group, std::size_t row,
                std::span<std::uint32_t> tile) {
  std::array<std::uint32_t, kQuads> quads;
  std::memcpy(quads.data(), codes, sizeof quads);
  for (std::uint32_t& quad : quads) quad = (quad & 0xFF0000FFU) | (quad >> 8 & 0xFF00U) | (quad << 8 & 0xFF0000U);

  if constexpr (Bits == 8) {
    std::copy_n(quads.begin(), kVectorWords, low_vector(layout, tile, 2 * group, row));
    std::copy_n(quads.begin() + kVectorWords, kVectorWords, low_vector(layout, tile, 2 * group + 1, row));
  } else {
    std::uint32_t* const low = low_vector(layout, tile, group, row);
    for (std::size_t i = 0; i < kVectorWords; ++i)
      low[i] = (quads[i] & 0x0F0F0F0FU) | (quads[i + 4] << 4 & 0xF0F0F0F0U);
  }
  if constexpr (Bits == 5 || Bits == 6) {
    constexpr std::size_t kHighBits = Bits - 4;
    std::array<std::uint32_t, kHighBits> high{};
    for (std::size_t i = 0; i < kQuads; ++i) {
      high[i * kHighBits / 8] |= (quads[i] >> 4 & 0x0F0F0F0FU) << (i * kHighBits % 8);
    }
    std::ranges::copy(high, &tile[layout.high_at + (group * kTileRows + row) * kHighBits]);
  }
}

template <int Bits>
void pack_codes(const TileLayout& layout, const std::byte* source, std::size_t row, std::span<std::uint32_t> tile) {
  const WeightType& type = *layout.type;
  const auto block_groups = static_cast<std::size_t>(type.block_weights / kGroupWeights);
  UnpackedBlock block;
  for (std::size_t first = 0; first < layout.groups; first += block_groups, source += type.block_bytes) {
    type.unpack(source, block);
    for (std::size_t i = 0; i < block_groups; ++i) {
      pack_group<Bits>(layout, &block.codes[i * kGroupWeights], first + i, row, tile);
      tile[layout.scales_at + ((first + i) * kTileRows + row) / 2] |= std::uint32_t{block.scales[i]} << (row % 2 * 16);
    }
    if (has_supers(type)) tile[layout.supers_at + first / kSuperGroups * kTileRows + row] = block.super;
  }
}

void pack_row(const TileLayout& layout, const std::byte* source, std::size_t row, std::span<std::uint32_t> tile) {
  switch (layout.type->bits) {
    case 4: pack_codes<4>(layout, source, row, tile); break;
    case 5: pack_codes<5>(layout, source, row, tile); break;
    case 6: pack_codes<6>(layout, source, row, tile); break;
    case 8: pack_codes<8>(layout, source, row, tile); break;
    default: pack_floats(layout, source, row, tile);
  }
}

SourceRow source_in_stack(std::span<const op::Projection> parts, std::int64_t row) {
  for (const op::Projection& part : parts) {
    if (row < stacked_rows(part)) return source_of(part, row);
    row -= stacked_rows(part);
  }
  return {};
}

}  // namespace

TileLayout::TileLayout(const WeightType& weight_type, std::int64_t columns)
    : type(&weight_type),
      cols(columns),
      groups(static_cast<std::size_t>(ceil_div(columns, kGroupWeights))),
      high_at(groups * kTileRows * low_vectors(weight_type) * kVectorWords),
      scales_at(high_at + groups * kTileRows * high_words(weight_type)),
      supers_at(scales_at + (weight_type.quantized() ? groups * kTileRows / 2 : 0)),
      words(supers_at + (has_supers(weight_type) ? groups / kSuperGroups * kTileRows : 0)) {}

std::int64_t stacked_rows(const op::Projection& projection) {
  return round_up(projection.weight.rows * (projection.up ? 2 : 1), 4);
}

SourceRow source_of(const op::Projection& projection, std::int64_t stacked_row) {
  if (projection.up) {
    return {.weight = stacked_row % 4 < 2 ? &projection.weight : &*projection.up,
            .row = stacked_row / 4 * 2 + stacked_row % 2};
  }
  if (stacked_row >= projection.weight.rows) return {};
  if (projection.rope && projection.rope->pairing == Rope::Pairing::halves) {
    const std::int64_t rotated = projection.rope->table.cols;
    const std::int64_t dim = stacked_row % projection.rope->head_dim;
    if (dim < rotated) stacked_row += dim / 2 + dim % 2 * rotated / 2 - dim;
  }
  return {.weight = &projection.weight, .row = stacked_row};
}

void repack_tile(const TileLayout& layout, std::span<const op::Projection> parts, std::int64_t tile,
                 std::span<std::uint32_t> out) {
  std::ranges::fill(out, 0);
  for (std::size_t row = 0; row < kTileRows; ++row) {
    const SourceRow source = source_in_stack(parts, tile * kTileRows + static_cast<std::int64_t>(row));
    if (source.weight != nullptr) pack_row(layout, source.weight->row(source.row), row, out);
  }
}

std::vector<float> stacked_bias(std::span<const op::Projection> parts) {
  std::vector<float> stacked;
  for (const op::Projection& part : parts) {
    const std::vector<float> bias = part.bias ? part.bias->decode() : std::vector<float>{};
    for (std::int64_t row = 0; row < stacked_rows(part); ++row) {
      const SourceRow source = source_of(part, row);
      stacked.push_back(part.bias && source.weight != nullptr ? bias[static_cast<std::size_t>(source.row)] : 0.0F);
    }
  }
  return stacked;
}

}  // namespace scoria::vulkan
