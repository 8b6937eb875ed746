// The ways in which files store weights: one table row each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace scoria {

// Every quantized type is a run of groups of 32 integer codes, with 16 bits of scale data per group and, in the
// K-quants, 32 more bits per 8 groups.
inline constexpr int kGroupWeights = 32;
inline constexpr int kSuperGroups = 8;

// How a code becomes a weight. `zero` is 2^(bits - 1).
enum class Coding : std::uint8_t {
  f32,
  f16,
  bf16,
  scale,      // scale: f16 d.                                    weight = d * (code - zero)
  scale_min,  // scale: u8 s | u8 m << 8.  super: f16 d | f16 e << 16.  weight = d * s * code - e * m
  scale_16,   // scale: i8 s for codes 0-15 | i8 s for codes 16-31 << 8.  super: f16 d.  weight = d * s * (code - zero)
};

// One block of a quantized type, with its bit fields undone and nothing rounded. A block of 32 weights fills only the
// first group.
struct UnpackedBlock {
  std::array<std::uint8_t, std::size_t{kGroupWeights} * kSuperGroups> codes;  // unsigned, in column order
  std::array<std::uint16_t, kSuperGroups> scales;
  std::uint32_t super;
};

struct WeightType {
  std::string_view name;  // as GGUF tools print it: "F16", "Q4_K"
  std::uint32_t gguf_id;
  int block_weights;
  int block_bytes;
  Coding coding;
  int bits;  // of one code, or of one float

  // Null for float types. `block` needs no alignment.
  void (*unpack)(const std::byte* block, UnpackedBlock& out);
  // These take whole blocks, at any alignment.
  void (*decode)(const std::byte* blocks, std::span<float> weights);
  void (*encode)(std::span<const float> weights, std::byte* blocks);

  bool quantized() const { return unpack != nullptr; }
  std::size_t bytes(std::int64_t weights) const {
    return static_cast<std::size_t>(weights / block_weights * block_bytes);
  }
};

std::span<const WeightType> weight_types();

// By name, in any letter case. Throws for one that is not in the table.
const WeightType& weight_type(std::string_view name);

}  // namespace scoria
