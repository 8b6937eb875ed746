// The ways in which files store weights: one table row each. docs/weight-types.md shows how to add one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace scoria {

// The blocks of every quantized type are whole groups of this many weights.
inline constexpr int kGroupWeights = 32;

struct Packing;  // quant/packing.hpp

struct WeightType {
  std::string_view name;  // as GGUF tools print it: "F16", "Q4_K"
  std::uint32_t gguf_id;
  int block_weights;
  int block_bytes;
  int bits;                // of one code, or of one float, rounded
  const Packing* packing;  // null for float types

  // These take whole blocks, at any alignment. `encode` is null for types that scoria only reads.
  void (*decode)(const std::byte* blocks, std::span<float> weights);
  void (*encode)(std::span<const float> weights, std::byte* blocks);

  bool quantized() const { return packing != nullptr; }
  std::size_t bytes(std::int64_t weights) const {
    return static_cast<std::size_t>(weights / block_weights * block_bytes);
  }
};

std::span<const WeightType> weight_types();

// By name, in any letter case. Throws for one that is not in the table.
const WeightType& weight_type(std::string_view name);

}  // namespace scoria
