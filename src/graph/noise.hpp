// The sampler's randomness: a pure function of seed, position and token, so that a reply depends neither on what shares
// its batch nor on how far decoding ran ahead. GPU twin: backends/vulkan/shaders/include/noise.glsl.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/token.hpp"

namespace scoria {

// MurmurHash3's finalizer.
constexpr std::uint32_t mix_bits(std::uint32_t x) {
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

// A standard Gumbel variate. The token with the largest score + noise is a draw from softmax(score).
inline double gumbel_noise(NoiseKey key, TokenId token) {
  const std::uint32_t bits = mix_bits(mix_bits(static_cast<std::uint32_t>(token) ^ key.inner) + key.outer);
  const double uniform = (bits + 0.5) * 0x1p-32;
  return -std::log(-std::log1p(-uniform));
}

}  // namespace scoria
