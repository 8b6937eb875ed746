// What follows from a set's primitives: moves, folds and elementary functions.
#pragma once

namespace scoria::cpu {
namespace {

using Words = std::uint32_t __attribute__((vector_size(4 * kLanes)));

inline constexpr std::int32_t kMagicBits = std::bit_cast<std::int32_t>(kMagic);
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr int kCacheLine = 64;

template <typename Vector = Floats>
SCORIA_INLINE Vector load(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector>
SCORIA_INLINE void store(Vector vector, void* to) {
  std::memcpy(to, &vector, sizeof vector);
}

// The first lanes, or all if `count` is more. The others are 0.
SCORIA_INLINE Floats load_first(const float* from, std::int64_t count) {
  if (count >= kLanes) [[likely]]
    return load(from);
  Floats vector{};
  if (count > 0) std::memcpy(&vector, from, sizeof(float) * count);
  return vector;
}

SCORIA_INLINE void store_first(Floats vector, float* to, std::int64_t count) {
  if (count >= kLanes) [[likely]] {
    store(vector, to);
  } else if (count > 0) {
    const Floats copy = vector;
    std::memcpy(to, &copy, sizeof(float) * count);
  }
}

SCORIA_INLINE Floats splat(float value) {
  return value - Floats{};
}

SCORIA_INLINE Floats to_floats(Ints x) {
  return __builtin_convertvector(x, Floats);
}

// To the nearest, for magnitudes below 2^22.
SCORIA_INLINE Ints to_ints(Floats x) {
  return Ints(Words(x + kMagic) - std::uint32_t{kMagicBits});
}

// The bits of |x|. As integers they have the order of the numbers, with NaN on top.
SCORIA_INLINE Ints magnitude_bits(Floats x) {
  return Ints(x) & 0x7FFFFFFF;
}

// These give `x` if either is a NaN.
template <typename Vector>
SCORIA_INLINE Vector at_least(Vector x, Vector low) {
  return x < low ? low : x;
}

SCORIA_INLINE Floats at_most(Floats x, Floats high) {
  return x > high ? high : x;
}

SCORIA_INLINE Floats clamped(Floats x, float limit) {
  return at_most(at_least(x, splat(-limit)), splat(limit));
}

template <int... Lane>
SCORIA_INLINE Ints lane_numbers(std::integer_sequence<int, Lane...> /*lanes*/) {
  return Ints{Lane...};
}

SCORIA_INLINE Ints lane_numbers() {
  return lane_numbers(std::make_integer_sequence<int, kLanes>{});
}

template <int Distance, typename Vector, int... Lane>
SCORIA_INLINE Vector swap_lanes(Vector x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
}

enum class Fold : std::uint8_t { sum, max };

// Leaves the result in every lane.
template <Fold kFold, int Distance = kLanes / 2, typename Vector>
SCORIA_INLINE Vector fold(Vector x) {
  if constexpr (Distance == 0) {
    return x;
  } else {
    const Vector other = swap_lanes<Distance>(x, std::make_integer_sequence<int, kLanes>{});
    return fold<kFold, Distance / 2>(kFold == Fold::sum ? x + other : at_least(x, other));
  }
}

// exp(x) is power * (1 + rest).
struct Exponential {
  Floats power;
  Floats rest;
};

inline constexpr float kExpLimit = 80;  // keeps the powers, and products with them, normal numbers

SCORIA_INLINE Exponential split_exp(Floats x) {
  constexpr float kLn2High = 0x1.62E4p-1F;  // has few bits, so its multiples are exact
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  x = clamped(x, kExpLimit);
  const Floats shifted = multiply_add(x, splat(std::numbers::log2e_v<float>), splat(kMagic));
  const Floats twos = shifted - kMagic;
  const Floats r = multiply_add(twos, splat(-kLn2Low), multiply_add(twos, splat(-kLn2High), x));
  Floats series = splat(1.0F / 5040);  // Taylor's: with |r| below ln(2) / 2, its next term is below 6e-9
  SCORIA_UNROLL
  for (const float factor : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 1.0F / 2, 1.0F}) {
    series = multiply_add(series, r, splat(factor));
  }
  return {.power = Floats((Words(shifted) + 127) << 23), .rest = series * r};
}

// 0 below -kExpLimit, and constant above kExpLimit.
SCORIA_INLINE Floats exp(Floats x) {
  const Exponential parts = split_exp(x);
  return x < -kExpLimit ? Floats{} : multiply_add(parts.power, parts.rest, parts.power);
}

// cap * tanh(x / cap), from exp(2u) - 1, which keeps its digits near 0.
SCORIA_INLINE Floats capped(Floats x, float cap) {
  const Exponential parts = split_exp(x * (2 / cap));
  const Floats grown = multiply_add(parts.power, parts.rest, parts.power - 1);
  return grown / (grown + 2) * cap;
}

}  // namespace
}  // namespace scoria::cpu
