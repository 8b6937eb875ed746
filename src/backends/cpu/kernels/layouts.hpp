// How the kernels' operands lie in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/math.hpp"
#include "graph/kv_cache.hpp"
#include "graph/step.hpp"
#include "quant/packing.hpp"
#include "quant/weight_type.hpp"

namespace scoria::cpu {

// Quantized weights ---------------------------------------------------------------------------------------------------
//
// A panel is Kernels::panel_rows rows, interleaved so that each lane of a vector owns a row and no product needs a sum
// across lanes. It holds the rows' groups in turn. A group is its words of codes (quant/packing.hpp, but with the bytes
// of a quad in their own order), then its fields; each word and each field is repeated for every row before the next
// one starts. What kSuperGroups groups share comes before them, likewise. A weight is scale * code - minimum.

// What a group's fields are.
enum class Fields : std::uint8_t {
  half,             // an f16 scale
  half_and_offset,  // and an f16 to add
  multiples,        // a byte each for scale and minimum, in units of two shared f16
  signed_halves,    // a signed byte for the scale of each half, in units of a shared f16
  nibble_halves,    // for each half, a nibble each for scale and minimum, in units of two shared f16
  multiple,         // a signed byte, in units of a shared f16
  exponent,         // a byte: the scale is 2^(exponent - 128)
  floats,           // f32: the scales of both halves, then their minimums
};

struct PanelFormat {
  std::string_view type;
  int stored_bits;
  int code_bits;  // if more than are stored, those are an index into Panels::levels
  int zero;       // the code of the value 0
  Fields fields;

  constexpr int field_bytes() const {
    if (fields == Fields::multiple || fields == Fields::exponent) return 1;
    return fields == Fields::floats ? 16 : fields == Fields::half_and_offset ? 4 : 2;
  }
  constexpr int super_bytes() const {
    if (fields == Fields::multiples || fields == Fields::nibble_halves) return 4;
    return fields == Fields::signed_halves || fields == Fields::multiple ? 2 : 0;
  }
  constexpr bool by_halves() const {
    return fields == Fields::signed_halves || fields == Fields::nibble_halves || fields == Fields::floats;
  }
  constexpr int group_bytes() const { return 4 * stored_bits + field_bytes(); }

  // Of one row's first groups, with what they share.
  constexpr std::int64_t row_bytes(std::int64_t groups) const {
    return groups * group_bytes() + ceil_div<std::int64_t>(groups, kSuperGroups) * super_bytes();
  }
};

// The last takes any type. It is several times their size, so a panel in it is made when needed, and not kept.
inline constexpr std::array kPanelFormats{
    PanelFormat{"Q4_0", 4, 4, 8, Fields::half},
    PanelFormat{"Q5_0", 5, 5, 16, Fields::half},
    PanelFormat{"Q8_0", 8, 8, 128, Fields::half},
    PanelFormat{"Q4_1", 4, 4, 0, Fields::half_and_offset},
    PanelFormat{"Q5_1", 5, 5, 0, Fields::half_and_offset},
    PanelFormat{"Q2_K", 2, 2, 0, Fields::nibble_halves},
    PanelFormat{"Q3_K", 3, 3, 4, Fields::signed_halves},
    PanelFormat{"Q4_K", 4, 4, 0, Fields::multiples},
    PanelFormat{"Q5_K", 5, 5, 0, Fields::multiples},
    PanelFormat{"Q6_K", 6, 6, 32, Fields::signed_halves},
    PanelFormat{"IQ4_NL", 4, 8, 128, Fields::half},
    PanelFormat{"IQ4_XS", 4, 8, 128, Fields::multiple},
    PanelFormat{"MXFP4", 4, 5, 16, Fields::exponent},
    PanelFormat{"", 8, 8, 128, Fields::floats},
};

inline constexpr std::size_t kWideFormat = kPanelFormats.size() - 1;

// Consecutive panels.
struct Panels {
  const std::byte* data;
  std::int64_t count;
  std::int64_t groups;  // in a row
  std::array<std::uint8_t, 16> levels;
};

// Quantized activations -----------------------------------------------------------------------------------------------

// Added to a small integer, the bits of this number become those of its sum with that integer, and the other way round.
inline constexpr float kMagic = 0x1.8p23F;

// 32 numbers, each scale * code.
struct Group {
  std::array<std::int8_t, kGroupWeights> codes;
  float scale;
  float minus_magic;  // -kMagic * scale, exactly
  float minus_sum;    // of the 32 numbers
  float minus_half;   // of the first 16
};

// Products take this many groups of a row at a time, so that their weights stay in the first-level cache.
inline constexpr std::int64_t kBlockGroups = 16;

// Rows of groups, as [blocks, rows, kBlockGroups].
struct GroupRows {
  Group* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t block_stride = 0;

  Group* at(std::int64_t row, std::int64_t group) const {
    return data + group / kBlockGroups * block_stride + row * kBlockGroups + group % kBlockGroups;
  }
  GroupRows slice(std::int64_t first, std::int64_t count) const { return {at(first, 0), count, block_stride}; }
};

// The KV cache --------------------------------------------------------------------------------------------------------
//
// A page is a run of strips, each kStripCols columns of its kPageTokens positions. Keys are [columns, positions] and
// values [positions, columns], so that neither product of attention sums across lanes. In q8 the cells of a strip are
// followed by an f16 scale for each position.

inline constexpr int kStripCols = 16;

constexpr int cell_bytes(CacheType type) {
  return type == CacheType::f32 ? 4 : type == CacheType::f16 ? 2 : 1;
}

constexpr int strip_bytes(CacheType type) {
  return kPageTokens * (kStripCols * cell_bytes(type) + (type == CacheType::q8 ? 2 : 0));
}

}  // namespace scoria::cpu
