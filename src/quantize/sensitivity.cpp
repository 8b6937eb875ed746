#include "quantize/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/math.hpp"
#include "models/family_settings.hpp"

namespace scoria::quantize {
namespace {

constexpr std::int64_t kSampleWeights = 1 << 15;
constexpr double kTable = 1;  // the sensitivity of an embedding
constexpr double kLeastHead = 2;
constexpr double kMostHead = 200;

struct Role {
  std::string_view start;  // of the module's name
  double sensitivity;      // of all layers together
};

// Rounded from the Fisher information of SmolLM2-135M, SmolLM2-360M and GPT-2 (bench/sensitivity.py). Those of
// recurrent layers are guessed from their nearest kin. The first row that fits is taken.
constexpr auto kRoles = std::to_array<Role>({
    {"attn_qkv", 10},
    {"attn_q", 1.5},
    {"attn_k", 1.5},
    {"attn_v", 8},
    {"attn_output", 2},
    {"ffn_gate", 4},
    {"ffn_up", 6},
    {"ffn_down", 8},
    {"ssm_in", 8},
    {"ssm_alpha", 1},
    {"ssm_beta", 1},
    {"", 3},
});

// Attention matters less with depth. MLPs matter most at either end: an early down projection often makes a few huge
// activations, which the last two layers take back.
double layer_sensitivity(const Matrix& matrix, int layer, int layers) {
  const auto fits = [&](const Role& role) { return matrix.module.starts_with(role.start); };
  const double share = std::ranges::find_if(kRoles, fits)->sensitivity / layers;
  if (!matrix.module.starts_with("ffn_")) return share * (1.4 - 0.8 * layer / layers);
  if (layer >= layers - 2) return share * 6;
  const bool is_early = layer == 0 || (layer < layers / 8 && matrix.module.starts_with("ffn_down"));
  return share * (is_early ? 2.5 : 0.8);
}

double mean_square(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum / static_cast<double>(values.size());
}

// Errors of the head go straight into the logits, times the size of the last norm's output. That is estimated from
// the norm's gains, of which the largest belong to the loudest channels.
double head_sensitivity(const Source& source, std::span<const float> sample) {
  const Checkpoint& checkpoint = source.checkpoint();
  std::vector<float> gains = checkpoint.weights().get({.name = "output_norm.weight"}).decode();
  const double divisor = checkpoint.settings().multiplier(models::granite::kLogitDivisor).value_or(1);
  const double usual = mean_square(gains);
  for (float& gain : gains) gain *= gain;
  const double loudness = checkpoint.config().width * mean_square(gains) / usual;
  const double estimate = mean_square(sample) * loudness / (4 * divisor * divisor);
  return std::isnan(estimate) ? kLeastHead : std::clamp(estimate, kLeastHead, kMostHead);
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
  const Matrix& own = source.matrices()[matrix];
  double factor = own.is_head ? head_sensitivity(source, sample) : kTable;
  if (own.layer) factor = layer_sensitivity(own, *own.layer, source.checkpoint().config().layers);
  std::vector<double> harms;
  for (const WeightType* type : types) harms.push_back(factor * relative_error(sample, *type));
  return harms;
}

}  // namespace scoria::quantize
