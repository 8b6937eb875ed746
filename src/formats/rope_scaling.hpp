// RoPE's frequencies, in radians per position for each pair, and the ways of stretching them over a longer context.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace scoria {

// base^(-2i / dims) for each pair i.
std::vector<double> rope_frequencies(double base, int dims);

struct Llama3Scaling {
  double factor;
  int original_context;
  double low_turns;
  double high_turns;

  // Pairs that turn many times within the original context stay, slow ones are slowed by `factor`, and the rest blend.
  void apply(std::span<double> frequencies) const;
};

struct YarnScaling {
  double factor;
  int original_context;
  std::optional<double> fast_turns;
  std::optional<double> slow_turns;
  std::optional<bool> whole_pairs;  // whether the blend begins and ends at one

  // As Llama3Scaling, but blending by the index of the pair.
  void apply(std::span<double> frequencies, double base) const;
};

// What cos and sin are multiplied by, so that attention stays as sharp over the longer context.
double yarn_magnitude(double factor, double weight = 1);
double long_rope_magnitude(double factor, int original_context);

}  // namespace scoria
