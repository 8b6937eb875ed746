#include "backends/cpu/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include "graph/noise.hpp"

namespace scoria::cpu {
namespace {

// gumbel_noise() lies between -3.2 and 22.9, so a token that is this far behind the best cannot win.
constexpr double kNoiseRange = 27;

// The softmax of scores at a temperature, up to a factor: the largest score has a logarithm of 0.
struct Tempered {
  double top;
  double temperature;

  double log_weight(float score) const { return (score - top) / temperature; }
  double weight(float score) const { return std::exp(log_weight(score)); }
};

// Moves the largest `count` scores to the front, and returns the least of them.
float select_largest(std::span<float> scores, std::size_t count) {
  const auto last = scores.begin() + static_cast<std::ptrdiff_t>(count - 1);
  std::ranges::nth_element(scores, last, std::greater{});
  return *last;
}

// The score at which the mass, summed from the largest down, reaches top_p. Halving takes linear time.
float nucleus_floor(std::span<float> scores, const Tempered& softmax, double top_p) {
  const auto mass = [&](std::span<const float> some) {
    double sum = 0;
    for (const float score : some) sum += softmax.weight(score);
    return sum;
  };
  double missing = top_p * mass(scores);
  while (scores.size() > 1) {
    const std::size_t half = scores.size() / 2;
    select_largest(scores, half);
    const double upper = mass(scores.first(half));
    if (upper >= missing) {
      scores = scores.first(half);
    } else {
      missing -= upper;
      scores = scores.subspan(half);
    }
  }
  return scores.front();
}

// The least score that top-k and top-p keep.
float lowest_kept(std::span<const float> scores, const Tempered& softmax, const SamplerSettings& settings) {
  float floor = -std::numeric_limits<float>::infinity();
  thread_local std::vector<float> kept;
  kept.assign(scores.begin(), scores.end());
  if (settings.top_k > 0 && settings.top_k < std::ssize(kept)) {
    floor = select_largest(kept, static_cast<std::size_t>(settings.top_k));
    std::erase_if(kept, [&](float score) { return score < floor; });
  }
  return settings.top_p < 1 ? nucleus_floor(kept, softmax, settings.top_p) : floor;
}

}  // namespace

TokenId draw_token(std::span<const float> logits, const SamplerSettings& settings, std::span<const TokenId> recent,
                   std::int32_t position) {
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) return kNonFiniteLogits;

  thread_local std::vector<float> scores;
  scores.assign(logits.begin(), logits.end());
  for (const TokenId token : recent) {
    if (token >= std::ssize(logits)) continue;
    const float logit = logits[token];  // not the score: a token that recurs is penalized once
    scores[token] = logit > 0 ? logit / settings.repeat_penalty : logit * settings.repeat_penalty;
  }
  auto winner = static_cast<TokenId>(std::ranges::max_element(scores) - scores.begin());
  if (settings.temperature <= 0) return winner;

  const Tempered softmax{.top = scores[winner], .temperature = settings.temperature};
  const float floor = lowest_kept(scores, softmax, settings);
  const double least_log_weight = std::max(std::log(static_cast<double>(settings.min_p)), -kNoiseRange);
  const NoiseKey key = noise_key(settings.seed, position);
  double best = -std::numeric_limits<double>::infinity();
  for (TokenId token = 0; token < std::ssize(scores); ++token) {
    const double log_weight = softmax.log_weight(scores[token]);
    if (scores[token] < floor || log_weight < least_log_weight) continue;
    const double noisy = log_weight + gumbel_noise(key, token);
    if (noisy > best) {
      best = noisy;
      winner = token;
    }
  }
  return winner;
}

}  // namespace scoria::cpu
