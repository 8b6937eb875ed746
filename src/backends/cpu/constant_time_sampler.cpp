// Scores become integer keys. Top-k and top-p each raise a floor on them, which is found a bit at a time, and then
// every token bids, whether or not it was kept. A secret that all tokens share is held in every lane of a vector, so
// that the compiler has no scalar condition to turn into a branch.
#include "backends/cpu/constant_time_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "backends/cpu/secret_lanes.hpp"
#include "base/math.hpp"

namespace scoria::cpu {
namespace {

using namespace secret;

constexpr int kWordBits = 32;
constexpr int kBlockVectors = 32;  // the keys are padded to whole blocks, each with one vector of penalty bits
constexpr int kBlockTokens = kBlockVectors * kLanes;
constexpr Ints kLaneIndexes{0, 1, 2, 3};
constexpr Ints kBelowAll = Ints{} + std::numeric_limits<std::int32_t>::min();

constexpr auto kInfinityBits = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
// A smaller logit counts as 0, so that no product or difference is denormal at any allowed penalty and temperature.
constexpr auto kLeastLogitBits = std::bit_cast<std::int32_t>(0x1p-60F);
// In nats. It is far beyond the range of the noise, and its weight is still a normal number.
constexpr auto kFarthestBits = std::bit_cast<std::int32_t>(64.0F);

Ints tokens_of(std::size_t vector) {
  return static_cast<std::int32_t>(vector * kLanes) + kLaneIndexes;
}

// Token t is bit (t / kLanes % 32) of lane (t % kLanes) of its block's vector. Each token visits every block.
void mark_tokens(std::span<const TokenId> tokens, std::span<Ints> marks) {
  for (const TokenId token : tokens) {
    const auto id = static_cast<std::uint32_t>(token);
    const Ints lane = kLaneIndexes == static_cast<std::int32_t>(id % kLanes);
    const Ints bit = lane & static_cast<std::int32_t>(1U << (id / kLanes % kWordBits));
    Ints blocks_left = Ints{} + static_cast<std::int32_t>(id / kBlockTokens);
    for (Ints& block : marks) {
      block |= (blocks_left == 0) & bit;
      blocks_left -= 1;
    }
  }
}

struct Scores {
  std::span<const Ints> keys;  // the padding has that of minus infinity
  Ints best;
  Ints is_spoiled;  // by a logit that is not finite
};

Scores penalized_scores(std::span<const float> logits, float penalty, std::span<const TokenId> recent) {
  thread_local std::vector<Ints> marks;
  thread_local std::vector<Ints> storage;
  marks.assign(static_cast<std::size_t>(ceil_div(std::ssize(logits), kBlockTokens)), Ints{});
  if (penalty != 1) mark_tokens(recent, marks);
  storage.resize(marks.size() * kBlockVectors);
  const std::span<Ints> keys = storage;
  std::ranges::fill(keys.last(kBlockVectors), Ints{});
  std::memcpy(keys.data(), logits.data(), logits.size_bytes());

  const Floats one = Floats{} + 1;
  Ints best = kBelowAll;
  Ints any_spoiled{};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const Ints magnitude = keys[i] & kMagnitudeBits;
    const Ints spoiled = magnitude >= kInfinityBits;
    const Floats logit = from_bits(keys[i] & ~spoiled & (magnitude >= kLeastLogitBits));
    const Ints is_marked = (marks[i / kBlockVectors] >> (i % kBlockVectors) & 1) != 0;
    const Floats score = logit * choose(is_marked, choose(logit > 0, one / penalty, one * penalty), one);
    const Ints key = smaller(larger(key_of(score), Ints{} - (kInfinityBits - 1)), Ints{} + (kInfinityBits - 1));
    keys[i] = choose(tokens_of(i) < static_cast<std::int32_t>(logits.size()), key, Ints{} - kInfinityBits);
    best = larger(best, keys[i]);
    any_spoiled |= spoiled;
  }
  return {.keys = keys, .best = largest(best), .is_spoiled = largest(any_spoiled & 1) != 0};
}

// How far a score lies below the best, in nats.
struct Distance {
  Floats best;
  float inverse_temperature;

  Floats operator()(Ints key) const {
    return from_bits(smaller(bits_of((best - from_key(key)) * inverse_temperature), Ints{} + kFarthestBits));
  }
};

// The sum of weight(i) over the keys above `floor`. Blocks are added in f64, where a long tail is not lost beside the
// best token.
double weight_above(std::span<const Ints> keys, Ints floor, const auto& weight) {
  double total = 0;
  for (std::size_t block = 0; block < keys.size(); block += kBlockVectors) {
    const auto term = [&](std::size_t i) { return from_bits((keys[i] > floor) & bits_of(weight(i))); };
    Floats sum{};
    for (std::size_t i = block; i < block + kBlockVectors; i += 4) {
      sum += (term(i) + term(i + 1)) + (term(i + 2) + term(i + 3));
    }
    total += (sum[0] + sum[2]) + (sum[1] + sum[3]);
  }
  return total;
}

// The highest floor that leaves at least the wanted weight above it.
Ints highest_floor(std::span<const Ints> keys, double wanted, const auto& weight) {
  Ints floor = kBelowAll;
  for (int bit = kWordBits - 1; bit >= 0; --bit) {
    const Ints trial = floor ^ static_cast<std::int32_t>(1U << bit);
    const auto surplus = std::bit_cast<std::int64_t>(weight_above(keys, trial, weight) - wanted);
    const Ints falls_short = (Ints{} + static_cast<std::int32_t>(surplus >> kWordBits)) >> 31;
    floor = choose(falls_short, floor, trial);
  }
  return floor;
}

// Top-k and top-p keep the keys above this.
Ints floor_of_kept(std::span<const Ints> keys, std::int64_t vocabulary, const Distance& distance,
                   const SamplerSettings& settings) {
  Ints floor = kBelowAll;
  if (settings.top_k > 0 && settings.top_k < vocabulary) {
    floor = highest_floor(keys, settings.top_k, [](std::size_t) { return Floats{} + 1; });
  }
  if (settings.top_p >= 1) return floor;

  thread_local std::vector<Floats> storage;
  storage.resize(keys.size());
  const std::span<Floats> weights = storage;
  for (std::size_t i = 0; i < keys.size(); ++i) weights[i] = exp_of_minus(distance(keys[i]));
  const auto weight = [=](std::size_t i) { return weights[i]; };
  const double share = std::max(settings.top_p, std::numeric_limits<float>::min());  // the best token always stays
  return highest_floor(keys, share * weight_above(keys, floor, weight), weight);
}

// The token with the highest bid(i), and the lowest among equals, in every lane.
Ints highest_bidder(std::size_t vectors, const auto& bid) {
  Ints highest = kBelowAll;
  Ints bidder{};
  for (std::size_t i = 0; i < vectors; ++i) {
    const Ints offer = bid(i);
    bidder = choose(offer > highest, tokens_of(i), bidder);
    highest = larger(offer, highest);
  }
  return ~largest(choose(highest == largest(highest), ~bidder, kBelowAll));
}

Ints draw_at_random(const Scores& scores, std::int64_t vocabulary, const SamplerSettings& settings, NoiseKey noise) {
  const Distance distance{.best = from_key(scores.best), .inverse_temperature = 1 / settings.temperature};
  const Ints floor = floor_of_kept(scores.keys, vocabulary, distance, settings);
  const float min_p_distance = -std::log(settings.min_p);
  return highest_bidder(scores.keys.size(), [&](std::size_t i) {
    const Floats behind = distance(scores.keys[i]);
    const Ints is_kept = (scores.keys[i] > floor) & (behind <= min_p_distance);
    return choose(is_kept, key_of(secret::gumbel_noise(noise, tokens_of(i)) - behind), kBelowAll);
  });
}

}  // namespace

TokenId draw_token_in_constant_time(std::span<const float> logits, const SamplerSettings& settings,
                                    std::span<const TokenId> recent, std::int32_t position) {
  const Scores scores = penalized_scores(logits, settings.repeat_penalty, recent);
  const Ints winner = settings.temperature > 0
                          ? draw_at_random(scores, std::ssize(logits), settings, noise_key(settings.seed, position))
                          : highest_bidder(scores.keys.size(), [&](std::size_t i) { return scores.keys[i]; });
  return choose(scores.is_spoiled, Ints{} + kNonFiniteLogits, winner)[0];
}

void count_token(std::span<std::int32_t> counts, TokenId token) {
  // Given `id == token`, a compiler may do the one addition that counts under a branch.
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const auto difference = static_cast<std::uint32_t>(id) ^ static_cast<std::uint32_t>(token);
    counts[id] += static_cast<std::int32_t>((~difference & (difference - 1)) >> 31);
  }
}

void penalize_counted(std::span<float> logits, std::span<const std::int32_t> counts, float presence, float frequency) {
  for (std::size_t id = 0; id < logits.size(); ++id) {
    const std::int32_t is_present = -counts[id] >> 31;
    const auto for_presence = std::bit_cast<float>(is_present & std::bit_cast<std::int32_t>(presence));
    logits[id] -= for_presence + frequency * static_cast<float>(counts[id]);
  }
}

}  // namespace scoria::cpu
