// One token of the delta rule and of a selective scan. Each lane owns a column of the state.
#pragma once

#include "backends/cpu/kernels/generic/vectors.hpp"

namespace scoria::cpu {
namespace {

inline constexpr int kDeltaVectors = 4;
inline constexpr int kDeltaCols = kDeltaVectors * kLanes;

inline void delta_step(const DeltaStep& step) {
  const std::size_t dims = step.key.size();
  const float* const key = step.key.data();
  const float* const query = step.query.data();
  float* const state = step.state;
  const Floats retention = splat(step.retention);

  Floats recalled[2][kDeltaVectors] = {};  // by even and odd dims, which halves the wait for each sum
  for (std::size_t dim = 0; dim < dims; dim += 2) {
    SCORIA_UNROLL
    for (int i = 0; i < 2 * kDeltaVectors; ++i) {
      Floats& sum = recalled[i / kDeltaVectors][i % kDeltaVectors];
      sum = multiply_add(load(state + dim * kDeltaCols + i * kLanes), splat(key[dim + i / kDeltaVectors]), sum);
    }
  }
  Floats change[kDeltaVectors];
  SCORIA_UNROLL
  for (int v = 0; v < kDeltaVectors; ++v) {
    const Floats value = load_first(step.value.data() + v * kLanes, std::ssize(step.value) - v * kLanes);
    change[v] = (value - (recalled[0][v] + recalled[1][v]) * retention) * step.strength;
  }

  Floats out[kDeltaVectors] = {};
  for (std::size_t dim = 0; dim < dims; ++dim) {
    const Floats written = splat(key[dim]);
    const Floats read = splat(query[dim]);
    SCORIA_UNROLL
    for (int v = 0; v < kDeltaVectors; ++v) {
      float* cell = state + dim * kDeltaCols + v * kLanes;
      const Floats updated = multiply_add(written, change[v], load(cell) * retention);
      store(updated, cell);
      out[v] = multiply_add(updated, read, out[v]);
    }
  }
  SCORIA_UNROLL
  for (int v = 0; v < kDeltaVectors; ++v)
    store_first(out[v], step.out + v * kLanes, std::ssize(step.value) - v * kLanes);
}

inline void scan_step(const ScanStep& step) {
  for (std::int64_t col = 0, left = step.state.cols; left > 0; col += kLanes, left -= kLanes) {
    const Floats interval = load_first(step.interval + col, left);
    const Floats written = interval * load_first(step.in + col, left);
    Floats sum = load_first(step.out + col, left);
    for (std::int64_t i = 0; i < step.state.rows; ++i) {
      const std::int64_t at = i * step.state.cols + col;
      const Floats kept = exp(interval * load_first(step.rates + at, left));
      const Floats updated = multiply_add(load_first(step.state.data + at, left), kept, written * step.write[i]);
      store_first(updated, step.state.data + at, left);
      sum = multiply_add(updated, splat(step.read[i]), sum);
    }
    store_first(sum, step.out + col, left);
  }
}

}  // namespace
}  // namespace scoria::cpu
