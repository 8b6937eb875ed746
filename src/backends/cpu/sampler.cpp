// One vectorized pass finds the largest score of each run of tokens. Few runs can hold a winner, and only those are
// read again.
#include "backends/cpu/sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <vector>

#include "backends/cpu/kernels/kernels.hpp"
#include "graph/noise.hpp"

namespace scoria::cpu {
namespace {

// gumbel_noise() lies between -3.2 and 22.9, so a token that is this far behind the best cannot win.
constexpr double kNoiseRange = 27;

constexpr std::size_t kRunTokens = 128;

// The softmax of scores at a temperature, up to a factor: the largest score has a logarithm of 0.
struct Tempered {
  double top;
  double temperature;

  double log_weight(float score) const { return (score - top) / temperature; }
  double weight(float score) const { return std::exp(log_weight(score)); }
  double score_at(double log_weight) const { return top + log_weight * temperature; }
};

// At least gumbel_noise(), which is below -log(uniform), for the price of counting leading zeros.
double most_noise(NoiseKey key, TokenId token) {
  return (std::countl_zero(noise_bits(key, static_cast<std::uint32_t>(token))) + 1) * std::numbers::ln2;
}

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

// A row's scores. Its vectors keep their memory from one draw to the next.
class Scores {
 public:
  // False if a logit is not finite.
  bool take(std::span<const float> logits, std::span<const TokenId> recent, float penalty) {
    all_ = logits;
    maxima_.resize(ceil_div(logits.size(), kRunTokens));
    kept_.reserve(logits.size());
    const Kernels& kernels = *usable_kernels().back();  // a maximum is the same in all sets
    if (!kernels.find_maxima(logits, kRunTokens, maxima_.data())) return false;
    if (recent.empty() || penalty == 1) return true;

    penalized_.assign(logits.begin(), logits.end());
    for (const TokenId token : recent) {
      if (token >= std::ssize(logits)) continue;
      const float logit = logits[token];  // not the score: a token that recurs is penalized once
      penalized_[token] = logit > 0 ? logit / penalty : logit * penalty;
    }
    all_ = penalized_;
    kernels.find_maxima(all_, kRunTokens, maxima_.data());
    return true;
  }

  // The first token with the largest score.
  TokenId best() const {
    const std::size_t first = (std::ranges::max_element(maxima_) - maxima_.begin()) * kRunTokens;
    const std::span<const float> run = all_.subspan(first, std::min(kRunTokens, all_.size() - first));
    return static_cast<TokenId>(first + (std::ranges::max_element(run) - run.begin()));
  }

  float of(TokenId token) const { return all_[token]; }

  template <typename Visit>
  void for_each_from(double floor, const Visit& visit) const {
    for (std::size_t run = 0; run < maxima_.size(); ++run) {
      if (maxima_[run] < floor) continue;
      for (std::size_t token = run * kRunTokens; token < std::min((run + 1) * kRunTokens, all_.size()); ++token) {
        if (all_[token] >= floor) visit(static_cast<TokenId>(token), all_[token]);
      }
    }
  }

  // The least score that top-k and top-p keep, or `floor` if that is more. Scores below it have no mass to speak of.
  double lowest_kept(double floor, const Tempered& softmax, const SamplerSettings& settings) {
    const auto top_k = static_cast<std::size_t>(std::max(settings.top_k, 0));
    if (top_k == 0 && settings.top_p >= 1) return floor;
    if (top_k > 0 && top_k <= maxima_.size()) {
      kept_.assign(maxima_.begin(), maxima_.end());
      floor = std::max<double>(floor, select_largest(kept_, top_k));
    }
    kept_.clear();
    for_each_from(floor, [&](TokenId /*token*/, float score) { kept_.push_back(score); });
    if (top_k > 0 && top_k < kept_.size()) {
      floor = select_largest(kept_, top_k);
      std::erase_if(kept_, [&](float score) { return score < floor; });
    }
    return settings.top_p < 1 ? nucleus_floor(kept_, softmax, settings.top_p) : floor;
  }

 private:
  std::span<const float> all_;
  std::vector<float> penalized_;
  std::vector<float> maxima_;  // of each run
  std::vector<float> kept_;
};

}  // namespace

TokenId draw_token(std::span<const float> logits, const SamplerSettings& settings, std::span<const TokenId> recent,
                   std::int32_t position) {
  thread_local Scores scores;
  if (!scores.take(logits, recent, settings.repeat_penalty)) return kNonFiniteLogits;
  TokenId winner = scores.best();
  if (settings.temperature <= 0) return winner;

  const Tempered softmax{.top = scores.of(winner), .temperature = settings.temperature};
  const double floor = std::max(scores.lowest_kept(softmax.score_at(-kNoiseRange), softmax, settings),
                                softmax.score_at(std::log(static_cast<double>(settings.min_p))));
  const NoiseKey key = noise_key(settings.seed, position);
  double best = -std::numeric_limits<double>::infinity();
  scores.for_each_from(floor, [&](TokenId token, float score) {
    const double log_weight = softmax.log_weight(score);
    if (log_weight + most_noise(key, token) < best) return;
    const double noisy = log_weight + gumbel_noise(key, token);
    if (noisy > best) {
      best = noisy;
      winner = token;
    }
  });
  return winner;
}

}  // namespace scoria::cpu
