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
  // For a back end that chooses its arithmetic by a token's role: a step has one role, a prompt is cut only between
  // pages, and nothing is reused in another role.
  bool by_role = false;
  bool snapshots_whole_prompts = false;  // for a model that drafts: each of its prompts continues the one before
  int lanes = 1;                         // replies are spread over this many steps, which ranks work on at once

  // The least `step_tokens` from `wanted` up that can be had.
  int chunk_for(int wanted) const;

  StepShape bucket_of(const Step& step) const { return (by_role ? bucket_by_role : bucket_for)(step, context); }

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

  // Where the role of a prompt ends in such a sequence, if its request gave `given` tokens.
  int prompt_end(int given, int positions) const;
};

}  // namespace scoria
