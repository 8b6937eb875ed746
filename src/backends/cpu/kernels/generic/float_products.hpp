// Weights in F32, F16 or BF16, read where they lie, times f32 activations. Each lane sums every kLanes-th product of a
// row in order, so every tile gives the same bits.
#pragma once

#include "backends/cpu/kernels/generic/vectors.hpp"

namespace scoria::cpu {
namespace {

inline constexpr int kFloatTileRows = 4;

template <std::size_t kType>
struct FloatType {
  static constexpr int kBytes = kFloatTypes[kType] == "F32" ? 4 : 2;

  SCORIA_INLINE static Floats read(const std::byte* from) {
    if constexpr (kFloatTypes[kType] == "F16") return load_f16(from);
    if constexpr (kFloatTypes[kType] == "BF16") return Floats(Words(load_u16(from)) << 16);
    return load(from);
  }

  SCORIA_INLINE static Floats read_first(const std::byte* from, std::int64_t count) {
    std::byte padded[sizeof(Floats)] = {};
    std::memcpy(padded, from, count * kBytes);
    return read(padded);
  }
};

// The rows past `count` repeat the last one, and are dropped.
template <typename Type, int kTokens>
SCORIA_INLINE void multiply_float_tile(const std::byte* weights, std::int64_t count, const Matrix& x, float* out,
                                       std::int64_t stride) {
  const std::int64_t row_bytes = x.cols * Type::kBytes;
  const std::byte* rows[kFloatTileRows];
  SCORIA_UNROLL
  for (int r = 0; r < kFloatTileRows; ++r) rows[r] = weights + std::min<std::int64_t>(r, count - 1) * row_bytes;

  Floats sums[kFloatTileRows][kTokens] = {};
  std::int64_t col = 0;
  for (; col + kLanes <= x.cols; col += kLanes) {
    if constexpr (kTokens == 1) {  // then memory sets the speed, and the next rows follow these
      const std::byte* next = weights + kFloatTileRows * (row_bytes + col * Type::kBytes);
      SCORIA_UNROLL
      for (int line = 0; line < kFloatTileRows * kLanes * Type::kBytes; line += kCacheLine) {
        __builtin_prefetch(next + line, 0, 2);
      }
    }
    Floats numbers[kTokens];
    SCORIA_UNROLL
    for (int t = 0; t < kTokens; ++t) numbers[t] = load(x.data + t * x.cols + col);
    SCORIA_UNROLL
    for (int r = 0; r < kFloatTileRows; ++r) {
      const Floats weight = Type::read(rows[r] + col * Type::kBytes);
      SCORIA_UNROLL
      for (int t = 0; t < kTokens; ++t) sums[r][t] = multiply_add(weight, numbers[t], sums[r][t]);
    }
  }

  Floats finished[kFloatTileRows][kTokens];  // a copy, so that `sums` can stay in registers
  SCORIA_UNROLL
  for (int r = 0; r < kFloatTileRows; ++r) {
    SCORIA_UNROLL
    for (int t = 0; t < kTokens; ++t) finished[r][t] = sums[r][t];
  }
  for (int r = 0; r < std::min<std::int64_t>(kFloatTileRows, count); ++r) {
#pragma GCC unroll 1
    for (int t = 0; t < kTokens; ++t) {
      Floats sum = finished[r][t];
      if (const std::int64_t left = x.cols - col; left > 0) {
        const Floats weight = Type::read_first(weights + r * row_bytes + col * Type::kBytes, left);
        sum = multiply_add(weight, load_first(x.data + t * x.cols + col, left), sum);
      }
      out[t * stride + r] = fold<Fold::sum>(sum)[0];
    }
  }
}

template <typename Type, int kTokens = kFloatTileTokens>
void multiply_floats(FloatRows weights, const Matrix& x, const Matrix& out) {
  std::int64_t token = 0;
  for (; token + kTokens <= x.rows; token += kTokens) {
    for (std::int64_t row = 0; row < weights.rows; row += kFloatTileRows) {
      multiply_float_tile<Type, kTokens>(weights.data + row * x.cols * Type::kBytes, weights.rows - row,
                                         x.slice(token, kTokens), out.data + token * out.cols + row, out.cols);
    }
  }
  if constexpr (kTokens > 1) {
    const std::int64_t left = x.rows - token;
    if (left > 0) multiply_floats<Type, 1>(weights, x.slice(token, left), out.slice(token, left));
  }
}

}  // namespace
}  // namespace scoria::cpu
