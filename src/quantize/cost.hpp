#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "quant/weight_type.hpp"

namespace scoria::quantize {

// What a tensor counts against a budget, in bytes. It is asked of every tensor, by GGUF's whole name, with a layer's
// experts as one tall matrix. A matrix that costs 0, such as an embedding left in host memory, gets 8 bits. An
// embedding that also serves as the head costs the larger of "token_embd.weight" and "output.weight".
using Cost =
    std::function<std::uint64_t(std::string_view name, const WeightType& type, std::int64_t rows, std::int64_t cols)>;

// The bytes that a file holds.
inline std::uint64_t stored_bytes(std::string_view /*name*/, const WeightType& type, std::int64_t rows,
                                  std::int64_t cols) {
  return type.bytes(rows * cols);
}

}  // namespace scoria::quantize
