#pragma once

#include <cstdint>
#include <string>

#include "quant/weight_type.hpp"

namespace scoria {

// What is known of a GGUF tensor type. Types that scoria cannot decode are still named, listed and checked.
struct GgufType {
  std::string name;
  int block_weights = 1;
  int block_bytes = 0;  // 0 if unknown
  const WeightType* weight_type = nullptr;
};

GgufType gguf_type(std::uint32_t id);

}  // namespace scoria
