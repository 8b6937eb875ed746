#include "models/weights.hpp"

#include "formats/weight_store.hpp"

namespace scoria::models {

Linear Linear::slice(std::int64_t first, std::int64_t count) const {
  Linear part{weight.slice_rows(first, count)};
  if (bias) part.bias = bias->slice_cols(first, count);
  return part;
}

Weight Weights::tensor(std::string_view name, std::int64_t rows, std::int64_t cols) const {
  return checkpoint_->weights().get({layer_, std::string(name)}, rows, cols);
}

bool Weights::has(std::string_view module) const {
  return checkpoint_->weights().has({layer_, std::string(module) + ".weight"});
}

Weight Weights::matrix(std::string_view module, std::int64_t rows, std::int64_t cols) const {
  return tensor(std::string(module) + ".weight", rows, cols);
}

Weight Weights::first_row(std::string_view module, int size) const {
  const std::int64_t rows = checkpoint_->weights().get({layer_, std::string(module) + ".weight"}).rows;
  return matrix(module, rows, size).slice_rows(0, 1);
}

std::optional<Weight> Weights::bias(std::string_view module, std::int64_t rows, std::int64_t cols) const {
  return checkpoint_->weights().bias({layer_, std::string(module)}, rows, cols);
}

Weight Weights::derive(std::string_view name, const std::function<Weight()>& make) const {
  return checkpoint_->weights().derive({layer_, std::string(name)}, make);
}

void Weights::ignore(std::string_view module) const {
  checkpoint_->weights().ignore({layer_, std::string(module)});
}

}  // namespace scoria::models
