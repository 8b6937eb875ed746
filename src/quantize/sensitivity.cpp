#include "quantize/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/math.hpp"

namespace scoria::quantize {
namespace {

constexpr std::int64_t kSampleWeights = 1 << 15;

struct Role {
  std::string_view start;  // of the module's name
  double sensitivity;      // of all layers together
};

// The first row that fits is taken.
constexpr auto kRoles = std::to_array<Role>({
    {"attn_qkv", 3},
    {"attn_q", 0.5},
    {"attn_k", 0.5},
    {"attn_v", 2},
    {"ffn_down", 2},
    {"ssm_alpha", 0.2},
    {"ssm_beta", 0.2},
    {"", 1},
});

double sensitivity(const Matrix& matrix, int layers) {
  if (matrix.is_head) return 3;
  if (!matrix.layer) return 0.2;
  const auto fits = [&](const Role& role) { return matrix.module.starts_with(role.start); };
  return std::ranges::find_if(kRoles, fits)->sensitivity / layers;
}

// Rows that are spread over the matrix. Of a stack that must be converted, they are all the first expert's.
std::vector<float> sample_of(const Source& source, std::size_t matrix) {
  const auto tensor = std::ranges::find(source.tensors(), matrix, &Source::Tensor::matrix);
  const std::int64_t cols = tensor->weight.cols;
  const std::int64_t rows = tensor->weight.rows / tensor->parts;
  const std::int64_t count = std::min(rows, ceil_div(kSampleWeights, cols));
  std::vector<float> sample(count * cols);
  for (std::int64_t i = 0; i < count; ++i) {
    source.row(*tensor, (2 * i + 1) * rows / (2 * count)).decode_row(0, std::span(sample).subspan(i * cols, cols));
  }
  std::ranges::replace_if(sample, [](float weight) { return !(std::fabs(weight) < 6e4F); }, 0.0F);  // writing says so
  return sample;
}

double relative_error(std::span<const float> weights, const WeightType& type) {
  const std::vector<float> rounded = make_weight("sample", type, 1, std::ssize(weights), weights).decode();
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double weight = weights[i];
    error += (rounded[i] - weight) * (rounded[i] - weight);
    size += weight * weight;
  }
  return size > 0 ? error / size : 0;
}

}  // namespace

std::vector<double> expected_harm(const Source& source, std::size_t matrix, std::span<const WeightType* const> types) {
  const std::vector<float> sample = sample_of(source, matrix);
  const double factor = sensitivity(source.matrices()[matrix], source.checkpoint().config().layers);
  std::vector<double> harms;
  for (const WeightType* type : types) harms.push_back(factor * relative_error(sample, *type));
  return harms;
}

}  // namespace scoria::quantize
