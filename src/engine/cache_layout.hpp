#pragma once

#include "engine/buckets.hpp"
#include "graph/backend.hpp"

namespace scoria {

// A live one, and a snapshot.
inline constexpr int kStatesPerSequence = 2;

// The chunks in which a long prompt is computed. Larger ones gain a CPU nothing, and need more working memory.
inline constexpr int kCpuStepTokens = 512;
inline constexpr int kGpuStepTokens = 2048;

// What a model's sequences keep on a device, and how much room that takes.
struct CacheLayout {
  CacheNeeds needs{.whole = true};
  int context = 0;
  int long_rope_after = 0;           // as in Model
  int step_tokens = kCpuStepTokens;  // the most in one step; up to kMaxStepTokens
  bool deterministic = false;        // as in EngineOptions

  // The most pages that a sequence of `positions` holds at once.
  PerPool<int> page_quota(int positions) const;

  // Room for as many sequences that each fill the context.
  CacheShape shape(int sequences) const { return shape(sequences, context); }

  // Room for as many sequences of `positions` each.
  CacheShape shape(int sequences, int positions) const;

  // The earliest position that a token reads in Pool::window.
  int first_visible(int position) const;

  // For every span of a sequence that has `positions` to compute.
  int rope_shift(int positions) const;
};

}  // namespace scoria
