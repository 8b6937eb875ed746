#include "models/weights.hpp"

#include <fmt/format.h>

namespace scoria::models {

Weight Weights::matrix(std::string_view module, int rows, int cols) const {
  return checkpoint_->matrix(fmt::format("{}{}.weight", prefix_, module), rows, cols);
}

Weight Weights::scale(std::string_view module, int size) const {
  return checkpoint_->vector(fmt::format("{}{}.weight", prefix_, module), size);
}

Weight Weights::bias(std::string_view module, int size) const {
  return checkpoint_->vector(fmt::format("{}{}.bias", prefix_, module), size);
}

std::optional<Weight> Weights::optional_bias(std::string_view module, int size) const {
  return checkpoint_->optional_vector(fmt::format("{}{}.bias", prefix_, module), size);
}

}  // namespace scoria::models
