// Arithmetic on numbers that must not show in the time that it takes: no branch, no table, no division, and no denormal
// from the stated ranges. libm's exp and log have all four.
//
// The vectors have 128 bits, which every processor has. So the code that Valgrind checks is the code that runs.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "graph/noise.hpp"

namespace scoria::cpu::secret {

inline constexpr int kLanes = 4;
using Floats [[gnu::vector_size(16)]] = float;
using Ints [[gnu::vector_size(16)]] = std::int32_t;  // a comparison gives these, as masks of all bits or none
using Words [[gnu::vector_size(16)]] = std::uint32_t;

inline constexpr std::int32_t kMagnitudeBits = 0x7FFFFFFF;
inline constexpr int kFractionBits = 23;

inline Ints bits_of(Floats x) {
  return std::bit_cast<Ints>(x);
}

inline Floats from_bits(Ints bits) {
  return std::bit_cast<Floats>(bits);
}

inline Ints choose(Ints mask, Ints set, Ints clear) {
  return (mask & set) | (~mask & clear);
}

inline Floats choose(Ints mask, Floats set, Floats clear) {
  return from_bits(choose(mask, bits_of(set), bits_of(clear)));
}

inline Ints larger(Ints a, Ints b) {
  return choose(a > b, a, b);
}

inline Ints smaller(Ints a, Ints b) {
  return choose(a > b, b, a);
}

// The largest lane, in every lane.
inline Ints largest(Ints x) {
  x = larger(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
  return larger(x, __builtin_shufflevector(x, x, 1, 0, 3, 2));
}

// Integers that order as the floats do. Both zeros give 0.
inline Ints key_of(Floats x) {
  const Ints negative = bits_of(x) >> 31;
  return ((bits_of(x) & kMagnitudeBits) ^ negative) - negative;
}

inline Floats from_key(Ints key) {
  const Ints negative = key >> 31;
  return from_bits(((key ^ negative) - negative) | (negative & ~kMagnitudeBits));
}

// exp(-x), for an x that is 0 or from 2^-100 to 80.
inline Floats exp_of_minus(Floats x) {
  const Ints halvings = __builtin_convertvector(x * std::numbers::log2e_v<float> + 0.5F, Ints);
  const Floats rest = __builtin_convertvector(halvings, Floats) * std::numbers::ln2_v<float> - x;  // within ln(2) / 2
  Floats series{};
  for (const float term : {1 / 720.0F, 1 / 120.0F, 1 / 24.0F, 1 / 6.0F, 0.5F, 1.0F, 1.0F}) {
    series = series * rest + term;
  }
  return from_bits(bits_of(series) - (halvings << kFractionBits));
}

// The number 2^exponent * (1 + excess), where the excess is within 1/3.
struct Factored {
  Floats exponent;
  Floats excess;
};

// For a positive x.
inline Factored factor(Floats x) {
  const Ints exponent = (bits_of(x) - std::bit_cast<std::int32_t>(2 / 3.0F)) >> kFractionBits;
  return {.exponent = __builtin_convertvector(exponent, Floats),
          .excess = from_bits(bits_of(x) - (exponent << kFractionBits)) - 1};
}

// Twelve terms of the series of log(1 + x), in pairs, which halves the chain of dependent operations.
inline Floats log_of(Factored number) {
  const Floats x = number.excess;
  Floats series{};
  for (int power = 11; power > 0; power -= 2) {
    series = series * (x * x) + (1 / static_cast<float>(power) - 1 / static_cast<float>(power + 1) * x);
  }
  return number.exponent * std::numbers::ln2_v<float> + series * x;
}

// scoria::gumbel_noise(), in f32.
inline Floats gumbel_noise(NoiseKey key, Ints tokens) {
  const Words bits = noise_bits(key, std::bit_cast<Words>(tokens));
  const auto to_uniform = [](Words words) { return (__builtin_convertvector(words, Floats) + 0.5F) * 0x1p-32F; };
  // Winners have a small variate, whose digits its complement would lose.
  const Floats uniform = to_uniform(bits);
  const Ints is_small = uniform < 0.25F;
  const Factored complement = factor(to_uniform(~bits));
  const Floats exponential = -log_of({.exponent = choose(is_small, Floats{}, complement.exponent),
                                      .excess = choose(is_small, -uniform, complement.excess)});
  return -log_of(factor(exponential));
}

}  // namespace scoria::cpu::secret
