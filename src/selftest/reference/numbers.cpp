#include "selftest/reference/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

namespace scoria::selftest {
namespace {

// To the 11 significant bits of f16, but with no limit on the range: overflow is never allowed.
void round_to_f16(Row& row) {
  constexpr double kSplitter = 0x1p42 + 1;  // Veltkamp's splitting drops 42 of the 53 bits
  for (double& x : row) {
    const double scaled = x * kSplitter;
    x = scaled - (scaled - x);
  }
}

constexpr std::size_t kActivationsPerScale = 16;
constexpr std::size_t kCachedPerScale = 32;

void round_to_int8(Row& row, std::size_t per_scale) {
  for (std::size_t first = 0; first < row.size(); first += per_scale) {
    const std::span<double> block = std::span(row).subspan(first, std::min(per_scale, row.size() - first));
    double unit = 0;
    for (const double x : block) unit = std::max(unit, std::abs(x) / 127);
    for (double& x : block) x = unit == 0 ? 0 : std::round(x / unit) * unit;
  }
}

}  // namespace

Row row_of(const Weight& weight, std::int64_t index) {
  std::vector<float> row(static_cast<std::size_t>(weight.cols));
  weight.decode_row(index, row);
  return {row.begin(), row.end()};
}

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

double softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

double capped(double x, double cap) {
  return cap * std::tanh(x / cap);
}

double activated(double x, Activation activation) {
  switch (activation) {
    case Activation::silu: return x * sigmoid(x);
    case Activation::gelu: return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::erf_gelu: return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
    case Activation::sigmoid: return sigmoid(x);
    case Activation::none:
    case Activation::clamped_silu: break;
  }
  return x;
}

void softmax(Row& scores) {
  const double top = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - top);
  const double sum = std::reduce(scores.begin(), scores.end());
  for (double& score : scores) score /= sum;
}

void add_bias(Table& table, const Weight& bias) {
  const Row numbers = row_of(bias, 0);
  for (Row& row : table) std::ranges::transform(row, numbers, row.begin(), std::plus{});
}

void round_value(Row& row, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::reduced) round_to_f16(row);
}

void round_cached(Row& row, Arithmetic arithmetic, bool int8) {
  if (int8) round_to_int8(row, kCachedPerScale);
  if (arithmetic != Arithmetic::f32) round_to_f16(row);
}

Table product(Table in, const Weight& weight, Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::reduced && weight.type->quantized()) {
    for (Row& row : in) round_to_int8(row, kActivationsPerScale);
  }
  Table out(in.size());
  for (std::int64_t index = 0; index < weight.rows; ++index) {
    Row weights = row_of(weight, index);
    round_value(weights, arithmetic);
    for (std::size_t row = 0; row < in.size(); ++row) out[row].push_back(dot(in[row], weights));
  }
  return out;
}

}  // namespace scoria::selftest
