#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "quant/weight_type.hpp"

namespace scoria::quantize {

// What a recipe gives a type to: a projection, a table, or one projection of all a layer's experts.
struct Matrix {
  std::optional<int> layer;
  std::string module;    // as GGUF names it: "attn_q", "ffn_up_exps", "token_embd"
  bool is_head = false;  // "output", or an embedding that serves as it
  std::int64_t rows = 0;
  std::int64_t cols = 0;  // a multiple of kGroupWeights
  const WeightType* type = nullptr;

  std::int64_t weights() const { return rows * cols; }
  std::uint64_t bytes() const { return type->bytes(weights()); }
  std::string tensor_name() const;  // "blk.3.attn_q.weight"

  bool operator==(const Matrix&) const = default;
};

// `wanted`, or if rows of `cols` are no whole number of its blocks, the next larger type with short blocks.
const WeightType& type_or_fallback(const WeightType& wanted, std::int64_t cols);

}  // namespace scoria::quantize
