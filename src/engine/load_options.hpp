#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/placement.hpp"

namespace scoria {

// Sequences that run together.
struct Batch {
  int sequences = 1;
  int positions = 0;  // of each, up to the context
};

// What a model may give up in order to fit. Each allows those before it too.
enum class Concessions : std::uint8_t {
  none,
  slight,      // room for fewer replies, shorter chunks, the embedding on the host
  int8_cache,  // the first that changes answers
  context,
  cpu,
};

// A size that the plan may lower, unless it is fixed.
struct Wish {
  int value = 1;
  bool is_fixed = true;
};

struct LoadOptions {
  std::optional<int> step_tokens;          // by default, what suits the kind of device
  std::vector<Batch> batches;              // the cache has room for any one of these too
  Wish sequences;                          // the cache has at least this many slots
  Wish contexts;                           // and pages for this many whole contexts, which they share
  std::vector<TokenId> suppressed_tokens;  // never drawn
  Concessions concessions = Concessions::cpu;
  bool has_its_memory = false;  // Device::memory counts as free, since the caller makes room if loading then fails
  std::optional<Placement> placement;  // by default the plan chooses
  bool checks_drafts = false;          // there is working memory for the steps that do
  std::optional<Checkpoint> draft_head;
  bool snapshots_whole_prompts = false;  // as in CacheLayout
};

// All that a model is loaded for.
struct Purpose {
  std::optional<int> context;  // by default the plan chooses
  Logits logits = Logits::sampled_only;
  LoadOptions options;
};

}  // namespace scoria
