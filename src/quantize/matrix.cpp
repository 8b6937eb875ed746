#include "quantize/matrix.hpp"

#include "formats/weight_store.hpp"

namespace scoria::quantize {

std::string Matrix::tensor_name() const {
  return gguf_name({layer, module + ".weight"});
}

const WeightType& type_or_fallback(const WeightType& wanted, std::int64_t cols) {
  const std::string_view fallback = wanted.bits == 4 ? "Q5_0" : wanted.bits == 5 ? "Q5_1" : "Q8_0";
  return weight_type(cols % wanted.block_weights == 0 ? wanted.name : fallback);
}

}  // namespace scoria::quantize
