#include "backends/cpu/row_ops.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "backends/cpu/scalar_math.hpp"
#include "backends/cpu/scratch.hpp"

namespace scoria::cpu {
namespace {

// Valid until this thread's next call.
std::span<const float> decoded_row(const Weight& weight, std::int64_t index) {
  thread_local Scratch scratch;
  return scratch.decode(weight, index, 1).all();
}

template <typename Combine>
void combine(std::span<float> x, std::span<const float> other, Combine with) {
  for (; !x.empty(); x = x.subspan(other.size())) std::ranges::transform(x, other, x.begin(), with);
}

void standardize(std::span<float> x, const Norm& norm) {
  const auto count = static_cast<double>(x.size());
  const double mean = norm.kind == Norm::Kind::layer ? std::accumulate(x.begin(), x.end(), 0.0) / count : 0.0;
  double squares = 0;
  for (const float value : x) squares += (value - mean) * (value - mean);
  const double factor = 1 / std::sqrt(squares / count + norm.eps);
  for (float& value : x) value = static_cast<float>((value - mean) * factor);
}

constexpr float kGateLimit = 7;  // of Activation::clamped_silu

float clamped_silu(float x) {
  const float limited = std::min(x, kGateLimit);
  return gated(limited, 1.702F * limited);
}

}  // namespace

void add(std::span<float> x, std::span<const float> other) {
  combine(x, other, std::plus{});
}

void multiply(std::span<float> x, std::span<const float> other) {
  combine(x, other, std::multiplies{});
}

void add_bias(std::span<float> x, const Weight& bias) {
  add(x, decoded_row(bias, 0));
}

void scale(std::span<float> x, float factor) {
  for (float& value : x) value *= factor;
}

void soft_cap(std::span<float> x, float cap) {
  for (float& value : x) value = cap * std::tanh(value / cap);
}

void normalize_row(std::span<float> x, const Norm& norm) {
  const std::size_t run = norm.head_dim > 0 ? static_cast<std::size_t>(norm.head_dim) : x.size();
  for (std::size_t first = 0; first < x.size(); first += run) standardize(x.subspan(first, run), norm);
  if (norm.scale) multiply(x, decoded_row(*norm.scale, 0));
  if (norm.shift) add_bias(x, *norm.shift);
}

void activate(std::span<float> x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::silu: std::ranges::transform(x, x.begin(), silu); break;
    case Activation::gelu: std::ranges::transform(x, x.begin(), gelu); break;
    case Activation::erf_gelu: std::ranges::transform(x, x.begin(), erf_gelu); break;
    case Activation::sigmoid: std::ranges::transform(x, x.begin(), sigmoid); break;
    case Activation::clamped_silu: std::ranges::transform(x, x.begin(), clamped_silu); break;
  }
}

void activate_and_gate(std::span<float> x, Activation activation, std::span<const float> up) {
  activate(x, activation);
  if (activation == Activation::clamped_silu) {
    combine(x, up, [](float gate, float value) { return gate * (std::clamp(value, -kGateLimit, kGateLimit) + 1); });
  } else {
    multiply(x, up);
  }
}

void rotate(std::span<float> x, const Rope& rope, int table_row) {
  const std::span<const float> turns = decoded_row(rope.table, table_row);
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
