#include "formats/rope_scaling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace scoria {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

}  // namespace

std::vector<double> rope_frequencies(double base, int dims) {
  std::vector<double> frequencies;
  for (int i = 0; i < dims; i += 2) frequencies.push_back(std::pow(base, -static_cast<double>(i) / dims));
  return frequencies;
}

void Llama3Scaling::apply(std::span<double> frequencies) const {
  for (double& frequency : frequencies) {
    const double turns = original_context * frequency / kTurn;
    if (turns >= high_turns) continue;
    const double kept = turns <= low_turns ? 0 : (turns - low_turns) / (high_turns - low_turns);
    frequency *= kept + (1 - kept) / factor;
  }
}

void YarnScaling::apply(std::span<double> frequencies, double base) const {
  const auto pairs = static_cast<double>(frequencies.size());
  const auto pair_with = [&](double turns) {
    return pairs * std::log(original_context / (turns * kTurn)) / std::log(base);
  };
  double first = pair_with(fast_turns.value_or(32));
  double last = pair_with(slow_turns.value_or(1));
  if (whole_pairs.value_or(true)) {
    first = std::floor(first);
    last = std::ceil(last);
  }
  // The bounds are transformers', which compares the last pair with the last dimension.
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double length = last == first ? 0.001 : last - first;
  for (double pair = 0; double& frequency : frequencies) {
    const double slowed = std::clamp((pair++ - first) / length, 0.0, 1.0);
    frequency *= 1 - slowed + slowed / factor;
  }
}

double yarn_magnitude(double factor, double weight) {
  return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor);
}

double long_rope_magnitude(double factor, int original_context) {
  return factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(original_context));
}

}  // namespace scoria
