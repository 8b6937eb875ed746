#include "selftest/reference/draw.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <set>

#include "graph/noise.hpp"

namespace scoria::selftest {
namespace {

constexpr double kMassSlack = 1e-4;   // relative, for a sum of a whole vocabulary's f32 exponentials
constexpr double kScoreSlack = 1e-3;  // for two f32 logarithms in the noise

// The least score that passes every filter. Scores come largest first, and the first is 0. A positive `slack` lets
// more pass.
double least_passing(std::span<const double> sorted, const SamplerSettings& settings, double slack) {
  if (settings.top_k > 0 && settings.top_k < std::ssize(sorted)) {
    const double last = sorted[settings.top_k - 1];
    sorted = sorted.first(std::ranges::count_if(sorted, [&](double score) { return score >= last; }));
  }
  double total = 0;
  for (const double score : sorted) total += std::exp(score);

  double least = 0;
  double mass_before = 0;
  for (const double score : sorted) {
    if (settings.top_p < 1 && mass_before >= settings.top_p * (1 + slack) * total) break;
    if (std::exp(score) < settings.min_p * (1 - slack)) break;
    least = score;
    mass_before += std::exp(score);
  }
  return least;
}

}  // namespace

std::vector<TokenId> acceptable_draws(const std::vector<double>& logits, const Output& output, std::int32_t position) {
  if (!std::ranges::all_of(logits, [](double logit) { return std::isfinite(logit); })) return {kNonFiniteLogits};
  const SamplerSettings& settings = output.sampler;

  std::vector<double> scores = logits;
  for (const TokenId token : std::set(output.recent.begin(), output.recent.end())) {
    scores[token] *= scores[token] > 0 ? 1.0 / settings.repeat_penalty : settings.repeat_penalty;
  }
  const auto largest = std::ranges::max_element(scores);
  if (settings.temperature == 0) return {static_cast<TokenId>(largest - scores.begin())};

  const double top = *largest;
  for (double& score : scores) score = (score - top) / settings.temperature;
  std::vector<double> sorted = scores;
  std::ranges::sort(sorted, std::greater{});
  const double surely_passes = least_passing(sorted, settings, -kMassSlack);
  const double may_pass = least_passing(sorted, settings, kMassSlack);

  const NoiseKey key = noise_key(settings.seed, position);
  const auto noisy = [&](TokenId token) { return scores[token] + gumbel_noise(key, token); };
  double best = -std::numeric_limits<double>::infinity();
  for (TokenId token = 0; token < std::ssize(scores); ++token) {
    if (scores[token] >= surely_passes) best = std::max(best, noisy(token));
  }
  std::vector<TokenId> tokens;
  for (TokenId token = 0; token < std::ssize(scores); ++token) {
    if (scores[token] >= may_pass && noisy(token) >= best - kScoreSlack) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace scoria::selftest
