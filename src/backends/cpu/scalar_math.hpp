#pragma once

#include <cmath>
#include <numbers>

namespace scoria::cpu {

// x * sigmoid(gate). An exponential that overflows gives the right limit, 0.
inline float gated(float x, float gate) {
  return x / (1 + std::exp(-gate));
}

inline float sigmoid(float x) {
  return gated(1, x);
}

inline float silu(float x) {
  return gated(x, x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which keeps its digits where tanh nears -1.
inline float gelu(float x) {
  constexpr float kTwiceRootTwoOverPi = 1.5957691216057308F;
  return gated(x, kTwiceRootTwoOverPi * (x + 0.044715F * x * x * x));
}

inline float erf_gelu(float x) {
  return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<float>);
}

// log(1 + exp(x)), in a form that cannot overflow.
inline float softplus(float x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

}  // namespace scoria::cpu
