// The three drafters.
#pragma once

#include <memory>

#include "engine/drafting/drafter.hpp"
#include "engine/generator.hpp"

namespace scoria {

// A draft model has room for this many replies. For more, drafts would hardly pay.
inline constexpr int kMostRepliesOfDraftModel = 8;

// Guesses that the text goes on as it did when its latest tokens last occurred.
std::unique_ptr<Drafter> make_ngram_drafter();

// For a model that has been loaded with its multi-token head.
std::unique_ptr<Drafter> make_head_drafter();

// `small` has the model's tokenizer, and CacheLayout::snapshots_whole_prompts.
std::unique_ptr<Drafter> make_model_drafter(Generator small);

}  // namespace scoria
