// What varies from one run of a program to the next.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/token.hpp"

namespace scoria {

// The KV cache is handed out in pages of this many positions.
inline constexpr int kPageTokens = 64;

// Layers that attend over a window draw on a pool of pages of their own, which need not grow with the context.
enum class Pool : std::uint8_t { whole, window };

inline constexpr std::array kPools{Pool::whole, Pool::window};

template <typename T>
struct PerPool {
  T whole{};
  T window{};

  T& operator[](Pool pool) { return pool == Pool::whole ? whole : window; }
  const T& operator[](Pool pool) const { return pool == Pool::whole ? whole : window; }
};

// Up to this many tokens, attention takes each by itself, and products need no tiles.
inline constexpr int kFewTokens = 8;

// The most tokens of one reply in a step that checks drafts.
inline constexpr int kMaxReplySpan = 16;

// Up to this depth, attention for a few tokens is not worth splitting over the context.
inline constexpr int kShortDepth = 256;

// In place of a token id: "the one that an earlier step sampled for this sequence and position". It lets steps be
// queued before the host has seen the tokens that they continue from.
inline constexpr TokenId kPendingToken = -1;

// What the sampler gives for a row with a NaN or infinite logit. A step that continues from it reads token 0.
inline constexpr TokenId kNonFiniteLogits = -2;

// A back end remembers the tokens sampled for a sequence's latest kMaxQueuedSteps positions, and holds the results of
// as many steps.
inline constexpr int kMaxQueuedSteps = 4;

inline constexpr int kMaxPenaltyLength = 4096;

// Applied in this order, as transformers does: penalty, temperature, top-k, top-p, min-p. Tokens that tie with the last
// one kept are kept too. The draw is the argmax of score + gumbel_noise(seed, position, token), see noise.hpp.
struct SamplerSettings {
  float temperature = 0;   // 0 takes the largest logit, and the lowest id among equals
  std::int32_t top_k = 0;  // 0 is off
  float top_p = 1;
  float min_p = 0;
  float repeat_penalty = 1;  // divides positive logits and multiplies negative ones
  std::uint64_t seed = 0;
};

// Consecutive tokens of one sequence.
struct Span {
  std::int32_t sequence = 0;  // a slot, below CacheShape::sequences
  std::int32_t first_position = 0;
  std::span<const TokenId> tokens;
  // pages[pool][p / kPageTokens] holds position p, for all p up to the span's last. An entry for a page that has wholly
  // left the window of every attention op is never read. A pool that the plan does not use may have no table.
  PerPool<std::span<const std::int32_t>> pages;
  // Slots of recurrent state, below CacheShape::states. The span continues from `state_in`, or from zeros if it starts
  // at position 0, and leaves its own in `state_out`. They may be the same; no other span of the step may name either.
  std::int32_t state_in = 0;
  std::int32_t state_out = 0;
  // Added to a position to find its row in a RoPE table. LongRoPE keeps the angles for long sequences further down.
  std::int32_t rope_shift = 0;
  // So many of its last tokens are guesses, and stay out of `state_out`. Only in a step of up to kFewTokens, or a
  // `decoding` one.
  std::int32_t drafted = 0;

  std::int32_t size() const { return static_cast<std::int32_t>(tokens.size()); }
  std::int32_t end() const { return first_position + size(); }
};

// A token whose logits or hidden state are wanted.
struct Output {
  std::int32_t row = 0;  // counts the step's tokens, span after span
  SamplerSettings sampler;
  // The tokens under the repetition penalty: those at the latest positions, ending with this row's own.
  // At most kMaxPenaltyLength.
  std::span<const TokenId> recent;
};

// A ragged batch. A sequence has at most one span in it. The back end copies all of it when it is submitted.
struct Step {
  std::vector<Span> spans;
  std::vector<Output> outputs;
  bool generated = false;  // its tokens are all of replies, and none is of a prompt

  int token_count() const {
    int count = 0;
    for (const Span& span : spans) count += span.size();
    return count;
  }
};

// The largest step that a program takes. Back ends choose kernels by it, so engines keep a few buckets.
struct StepShape {
  int tokens = 1;
  int outputs = 1;
  int depth = 0;          // every position is below this
  bool decoding = false;  // replies advance together: a span has one token, or with drafts up to kMaxReplySpan

  auto operator<=>(const StepShape&) const = default;
};

}  // namespace scoria
