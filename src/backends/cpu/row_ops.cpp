#include "backends/cpu/row_ops.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace scoria::cpu {
namespace {

// Valid until this thread's next call.
std::span<const float> decoded_row(const Weight& weight, std::int64_t index) {
  thread_local std::vector<float> row;
  row.resize(static_cast<std::size_t>(weight.cols));
  weight.decode_row(index, row);
  return row;
}

// x * sigmoid(gate). An exponential that overflows gives the right limit, 0.
float gated(float x, float gate) {
  return x / (1 + std::exp(-gate));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its digits where tanh nears -1.
float gelu(float x) {
  constexpr float kTwiceRootTwoOverPi = 1.5957691216057308F;
  return gated(x, kTwiceRootTwoOverPi * (x + 0.044715F * x * x * x));
}

}  // namespace

void normalize_row(std::span<float> x, const Norm& norm) {
  const auto count = static_cast<double>(x.size());
  const double mean = norm.kind == Norm::Kind::layer ? std::accumulate(x.begin(), x.end(), 0.0) / count : 0.0;
  double squares = 0;
  for (const float value : x) squares += (value - mean) * (value - mean);
  const double factor = 1 / std::sqrt(squares / count + norm.eps);
  for (float& value : x) value = static_cast<float>((value - mean) * factor);
  combine(x, op::Binary::Kind::multiply, decoded_row(norm.scale, 0));
  if (norm.shift) add_bias(x, *norm.shift);
}

void add_bias(std::span<float> x, const Weight& bias) {
  combine(x, op::Binary::Kind::add, decoded_row(bias, 0));
}

void activate(std::span<float> x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::silu: std::ranges::transform(x, x.begin(), [](float value) { return gated(value, value); }); break;
    case Activation::gelu: std::ranges::transform(x, x.begin(), gelu); break;
  }
}

void combine(std::span<float> x, op::Binary::Kind kind, std::span<const float> other) {
  switch (kind) {
    case op::Binary::Kind::add: std::ranges::transform(x, other, x.begin(), std::plus{}); break;
    case op::Binary::Kind::multiply: std::ranges::transform(x, other, x.begin(), std::multiplies{}); break;
  }
}

void rotate(std::span<float> x, const Rope& rope, int position) {
  const std::span<const float> turns = decoded_row(rope.table, position);
  const std::size_t pairs = turns.size() / 2;
  const bool adjacent = rope.pairing == Rope::Pairing::adjacent;
  for (std::size_t head = 0; head < x.size(); head += static_cast<std::size_t>(rope.head_dim)) {
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      float& first = x[head + (adjacent ? 2 * pair : pair)];
      float& second = x[head + (adjacent ? 2 * pair + 1 : pair + pairs)];
      const float cos = turns[2 * pair];
      const float sin = turns[2 * pair + 1];
      const float turned = first * cos - second * sin;
      second = second * cos + first * sin;
      first = turned;
    }
  }
}

}  // namespace scoria::cpu
