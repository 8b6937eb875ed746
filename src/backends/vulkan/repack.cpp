#include "backends/vulkan/repack.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "base/math.hpp"
#include "quant/packing.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::size_t kVectorBytes = 16;

std::size_t group_bytes(const WeightType& type) {
  return type.quantized() ? type.packing->group_bytes : type.bytes(kGroupWeights);
}

std::size_t super_bytes(const WeightType& type) {
  return type.quantized() ? type.packing->super_bytes : 0;
}

// One row's place in a tile.
struct TileRow {
  std::byte* tile;
  std::size_t groups;
  std::size_t row;

  // A piece in the plane that follows the first `offset` bytes of every string.
  std::byte* piece(std::size_t offset, std::size_t index, std::size_t size) const {
    return tile + offset * groups * kTileRows + (index * kTileRows + row) * size;
  }
};

void place_floats(const TileLayout& layout, const std::byte* source, TileRow out) {
  const std::size_t bytes = layout.type->bytes(layout.cols);
  const std::size_t whole = bytes / kVectorBytes;
  for (std::size_t vector = 0; vector < whole; ++vector) {
    std::memcpy(out.piece(0, vector, kVectorBytes), source + vector * kVectorBytes, kVectorBytes);
  }
  if (const std::size_t rest = bytes % kVectorBytes; rest != 0) {
    std::memcpy(out.piece(0, whole, kVectorBytes), source + whole * kVectorBytes, rest);
  }
}

// Cuts a group's string of kLength bytes, from kOffset on.
template <std::size_t kLength, std::size_t kOffset = 0>
void place_string(const std::byte* string, std::size_t group, TileRow out) {
  if constexpr (kOffset < kLength) {
    constexpr std::size_t kSize = std::min(std::bit_floor(kLength - kOffset), kVectorBytes);
    constexpr std::size_t kPieces = (kLength - kOffset) / kSize;
    for (std::size_t i = 0; i < kPieces; ++i) {
      std::memcpy(out.piece(kOffset, group * kPieces + i, kSize), string + kOffset + i * kSize, kSize);
    }
    place_string<kLength, kOffset + kPieces * kSize>(string, group, out);
  }
}

template <std::size_t kLength>
void place_blocks(const TileLayout& layout, const std::byte* source, TileRow out) {
  const Packing& packing = *layout.type->packing;
  const std::size_t stride = layout.type->bytes(kSuperGroups * kGroupWeights);
  PackedGroups packed;
  for (std::size_t first = 0; first < out.groups; first += kSuperGroups) {
    const std::size_t count = std::min(kSuperGroups, out.groups - first);
    packing.pack(source + first / kSuperGroups * stride, count, packed);
    for (std::size_t i = 0; i < count; ++i) place_string<kLength>(&packed.strings[i * kLength], first + i, out);
    if (packing.super_bytes == 2) std::memcpy(out.piece(kLength, first / kSuperGroups, 2), &packed.super, 2);
    if (packing.super_bytes == 4) std::memcpy(out.piece(kLength, first / kSuperGroups, 4), &packed.super, 4);
  }
}

// By the length of a string. Knowing it makes each copy a single instruction.
constexpr auto kPlaceBlocks = []<std::size_t... kLengths>(std::index_sequence<kLengths...>) {
  return std::array{&place_blocks<kLengths>...};
}(std::make_index_sequence<kMaxGroupBytes + 1>());

// A word for each quad of an entry. An entry of two values is padded to a quad.
std::vector<std::uint32_t> words_of(const Grid& grid) {
  const std::size_t step = std::min(grid.width, sizeof(std::uint32_t));
  std::vector<std::uint32_t> words;
  for (std::size_t first = 0; first < grid.values.size(); first += step) {
    std::uint32_t quad = 0;
    std::memcpy(&quad, &grid.values[first], step);
    words.push_back(in_quad_order(quad));
  }
  return words;
}

}  // namespace

TileLayout::TileLayout(const WeightType& weight_type, std::int64_t columns)
    : type(&weight_type),
      cols(columns),
      groups(static_cast<std::size_t>(ceil_div(columns, kGroupWeights))),
      words((groups * group_bytes(weight_type) + groups / kSuperGroups * super_bytes(weight_type)) * kTileRows /
            sizeof(std::uint32_t)) {}

void repack_tile(const TileLayout& layout, std::span<const std::byte* const, kTileRows> rows,
                 std::span<std::uint32_t> out) {
  const bool padded = layout.cols % kGroupWeights != 0 || std::ranges::find(rows, nullptr) != rows.end();
  if (padded) std::ranges::fill(out, 0);
  const auto place = layout.type->quantized() ? kPlaceBlocks.at(group_bytes(*layout.type)) : place_floats;
  for (std::size_t row = 0; row < kTileRows; ++row) {
    if (rows[row] != nullptr) place(layout, rows[row], {std::as_writable_bytes(out).data(), layout.groups, row});
  }
}

std::vector<std::pair<std::string_view, std::uint32_t>> constants_of(const TileLayout& layout) {
  const WeightType& type = *layout.type;
  return {{"TYPE", type.gguf_id},
          {"GROUPS", layout.groups},
          {"GROUP_BYTES", group_bytes(type)},
          {"SUPER_BYTES", super_bytes(type)},
          {"CODE_BITS", type.quantized() ? type.packing->code_bits : 0},
          {"ZERO", type.quantized() ? type.packing->zero : 0},
          {"GRID_WIDTH", type.quantized() ? type.packing->grid.width : 0}};
}

std::span<const std::uint32_t> grid_of(const WeightType& type) {
  static const auto grids = [] {
    std::map<std::uint32_t, std::vector<std::uint32_t>> by_id;
    for (const WeightType& each : weight_types())
      by_id[each.gguf_id] = words_of(each.quantized() ? each.packing->grid : Grid{});
    return by_id;
  }();
  return grids.at(type.gguf_id);
}

}  // namespace scoria::vulkan
