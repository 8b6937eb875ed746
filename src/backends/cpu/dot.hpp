// Dot products with one fixed order of sums, so that the bits depend neither on the tile nor on the processor.
#pragma once

#include <cstdint>
#include <cstring>

// Compiles a function, with all that it inlines, for each vector width; the loader picks one.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)  // a resolver runs before that sanitizer starts
#define SCORIA_VECTORIZED [[gnu::target_clones("avx2", "default")]]
#else
#define SCORIA_VECTORIZED
#endif

namespace scoria::cpu {

inline constexpr int kLanes = 8;
using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

// out[i * out_stride + j] = row i of `left` . row j of `right`, where rows are `length` long.
template <int Left, int Right>
[[gnu::always_inline]] inline void dot_tile(const float* left, const float* right, std::int64_t length, float* out,
                                            std::int64_t out_stride) {
  Lanes sums[Left][Right] = {};  // NOLINT(modernize-avoid-c-arrays): a template argument would lose its vector size
  const std::int64_t whole = length / kLanes * kLanes;
  for (std::int64_t k = 0; k < whole; k += kLanes) {
    for (int j = 0; j < Right; ++j) {
      Lanes b;
      std::memcpy(&b, right + j * length + k, sizeof b);
      for (int i = 0; i < Left; ++i) {
        Lanes a;
        std::memcpy(&a, left + i * length + k, sizeof a);
        sums[i][j] += a * b;
      }
    }
  }
  for (int i = 0; i < Left; ++i) {
    for (int j = 0; j < Right; ++j) {
      const Lanes s = sums[i][j];
      float sum = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
      for (std::int64_t k = whole; k < length; ++k) sum += left[i * length + k] * right[j * length + k];
      out[i * out_stride + j] = sum;
    }
  }
}

}  // namespace scoria::cpu
