// Kernels for one row of numbers.
#pragma once

#include "backends/cpu/kernels/generic/vectors.hpp"

namespace scoria::cpu {
namespace {

inline void add(std::span<float> x, const float* other) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(load_first(&x[i], left) + load_first(other + i, left), &x[i], left);
  }
}

inline void multiply_by(std::span<float> x, const float* other) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(load_first(&x[i], left) * load_first(other + i, left), &x[i], left);
  }
}

inline void add_product(std::span<float> x, const float* a, const float* b) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(multiply_add(load_first(a + i, left), load_first(b + i, left), load_first(&x[i], left)), &x[i], left);
  }
}

inline void blend(std::span<float> x, float kept, const float* other, float added) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(multiply_add(load_first(other + i, left), splat(added), load_first(&x[i], left) * kept), &x[i], left);
  }
}

inline void scale(std::span<float> x, float factor) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(load_first(&x[i], left) * factor, &x[i], left);
  }
}

inline void soft_cap(std::span<float> x, float cap) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    store_first(capped(load_first(&x[i], left), cap), &x[i], left);
  }
}

// x * sigmoid(gate)
SCORIA_INLINE Floats gated(Floats x, Floats gate) {
  return x / (1 + exp(-gate));
}

// erfc is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
SCORIA_INLINE Floats erf_gelu(Floats x) {
  const Floats z = Floats(magnitude_bits(x)) * (1 / std::numbers::sqrt2_v<float>);
  const Floats t = 1 / multiply_add(z, splat(0.3275911F), splat(1));
  Floats series = splat(1.061405429F);
  SCORIA_UNROLL
  for (const float factor : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = multiply_add(series, t, splat(factor));
  }
  const Floats tail = series * t * exp(-z * z) * 0.5F;
  return x * (x < 0 ? tail : 1 - tail);
}

inline constexpr float kGateLimit = 7;  // of Activation::clamped_silu

SCORIA_INLINE Floats activated(Floats x, Activation activation) {
  constexpr float kTwiceRootTwoOverPi = 1.5957691216057308F;
  switch (activation) {
    case Activation::silu: return gated(x, x);
    // (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its digits where tanh nears -1.
    case Activation::gelu: return gated(x, kTwiceRootTwoOverPi * (x + 0.044715F * x * x * x));
    case Activation::erf_gelu: return erf_gelu(x);
    case Activation::sigmoid: return gated(splat(1), x);
    case Activation::clamped_silu: x = at_most(x, splat(kGateLimit)); return gated(x, 1.702F * x);
    case Activation::none: break;
  }
  return x;
}

inline void activate(std::span<float> x, Activation activation, const float* up) {
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    Floats y = activated(load_first(&x[i], left), activation);
    if (up != nullptr) {
      const Floats factor = load_first(up + i, left);
      y *= activation == Activation::clamped_silu ? clamped(factor, kGateLimit) + 1 : factor;
    }
    store_first(y, &x[i], left);
  }
}

using Doubles = double __attribute__((vector_size(8 * kLanes)));

// The mean of the numbers, or of the squares of their distances from `centre`.
template <bool kSquares>
SCORIA_INLINE double mean_of(std::span<const float> x, double centre) {
  Doubles sums{};
  std::size_t i = 0;
  for (; i + kLanes <= x.size(); i += kLanes) {
    const Doubles y = __builtin_convertvector(load(&x[i]), Doubles) - centre;
    sums += kSquares ? y * y : y;
  }
  double sum = 0;
  for (; i < x.size(); ++i) sum += (x[i] - centre) * (kSquares ? x[i] - centre : 1);
  for (int lane = 0; lane < kLanes; ++lane) sum += sums[lane];
  return sum / static_cast<double>(x.size());
}

// In f64, since an error in the mean or the factor is the same in all numbers, and so does not average out later.
inline void standardize(std::span<float> x, Norm::Kind kind, float eps) {
  const double mean = kind == Norm::Kind::layer ? mean_of<false>(x, 0) : 0;
  const double factor = 1 / std::sqrt(mean_of<true>(x, mean) + eps);
  for (std::int64_t i = 0, left = std::ssize(x); left > 0; i += kLanes, left -= kLanes) {
    const Doubles y = (__builtin_convertvector(load_first(&x[i], left), Doubles) - mean) * factor;
    store_first(__builtin_convertvector(y, Floats), &x[i], left);
  }
}

// The cosines (0) or the sines (1) of two vectors of turns.
template <int kPart, int... Lane>
SCORIA_INLINE Floats every_other(Floats low, Floats high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (2 * Lane + kPart)...);
}

// Undoes that: the first (0) or second (1) vector of the lanes of both, in turns.
template <int kPart, int... Lane>
SCORIA_INLINE Floats interleave(Floats even, Floats odd, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(even, odd, ((kPart * kLanes + Lane) / 2 + (kPart * kLanes + Lane) % 2 * kLanes)...);
}

struct Pairs {
  Floats first;
  Floats second;
};

SCORIA_INLINE Pairs load_pairs(const float* from, std::int64_t count) {
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>{};
  const Floats low = load_first(from, 2 * count);
  const Floats high = load_first(from + kLanes, 2 * count - kLanes);
  return {every_other<0>(low, high, kAll), every_other<1>(low, high, kAll)};
}

inline void rotate(float* head, std::span<const float> turns, Rope::Pairing pairing) {
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>{};
  const std::int64_t pairs = std::ssize(turns) / 2;
  const bool adjacent = pairing == Rope::Pairing::adjacent;
  for (std::int64_t i = 0, left = pairs; left > 0; i += kLanes, left -= kLanes) {
    const Pairs turn = load_pairs(&turns[2 * i], left);
    const Pairs x = adjacent ? load_pairs(head + 2 * i, left)
                             : Pairs{load_first(head + i, left), load_first(head + pairs + i, left)};
    const Floats first = x.first * turn.first - x.second * turn.second;
    const Floats second = x.second * turn.first + x.first * turn.second;
    if (adjacent) {
      store_first(interleave<0>(first, second, kAll), head + 2 * i, 2 * left);
      store_first(interleave<1>(first, second, kAll), head + 2 * i + kLanes, 2 * left - kLanes);
    } else {
      store_first(first, head + i, left);
      store_first(second, head + pairs + i, left);
    }
  }
}

inline bool find_maxima(std::span<const float> x, std::size_t run, float* maxima) {
  Ints largest{};
  for (std::size_t first = 0; first < x.size(); first += run) {
    Floats top = splat(-kInfinity);
    auto left = static_cast<int>(std::min(run, x.size() - first));
    for (const float* from = &x[first]; left > 0; from += kLanes, left -= kLanes) {
      const Floats y = load_first(from, left);
      largest = at_least(largest, magnitude_bits(y));
      top = at_least(top, left >= kLanes ? y : lane_numbers() < left ? y : top);
    }
    *maxima++ = fold<Fold::max>(top)[0];
  }
  return fold<Fold::max>(largest)[0] < std::bit_cast<std::int32_t>(kInfinity);
}

}  // namespace
}  // namespace scoria::cpu
