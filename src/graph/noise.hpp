// The sampler's randomness: a pure function of seed, position and token, so that a reply depends neither on what shares
// its batch nor on how far decoding ran ahead. GPU twin: backends/vulkan/shaders/include/noise.glsl.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/token.hpp"

namespace scoria {

// MurmurHash3's finalizer, of a std::uint32_t or of a vector of them.
template <typename Word>
constexpr Word mix_bits(Word x) {
  x = (x ^ x >> 16) * 0x85EBCA6BU;
  x = (x ^ x >> 13) * 0xC2B2AE35U;
  return x ^ x >> 16;
}

struct NoiseKey {
  std::uint32_t inner;
  std::uint32_t outer;
};

// `position` is the one that the sampled token will take.
constexpr NoiseKey noise_key(std::uint64_t seed, std::int32_t position) {
  const auto low = static_cast<std::uint32_t>(seed);
  const auto high = static_cast<std::uint32_t>(seed >> 32);
  const std::uint32_t place = mix_bits(static_cast<std::uint32_t>(position) + 0x9E3779B9U);
  const std::uint32_t inner = mix_bits(low ^ mix_bits(high + place));
  return {.inner = inner, .outer = mix_bits(high ^ mix_bits(inner + low))};
}

template <typename Word>
Word noise_bits(NoiseKey key, Word token) {
  return mix_bits(mix_bits(token ^ key.inner) + key.outer);
}

// A standard Gumbel variate. The token with the largest score + noise is a draw from softmax(score).
inline double gumbel_noise(NoiseKey key, TokenId token) {
  const double uniform = (noise_bits(key, static_cast<std::uint32_t>(token)) + 0.5) * 0x1p-32;
  return -std::log(-std::log1p(-uniform));
}

}  // namespace scoria
