// EngineOptions::prune, as a choice of tokens.
#pragma once

#include <scoria/options.hpp>
#include <string>

#include "base/kept_tokens.hpp"
#include "formats/model_files.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

// All of them unless the options ask for fewer. `vocabulary` is the number of the model's rows.
KeptTokens tokens_to_keep(const ModelFiles& files, const Tokenizer& tokenizer, int vocabulary,
                          const EngineOptions& options);

// Of the ids of a pruned model, in hex.
std::string hash_of(const KeptTokens& kept);

}  // namespace scoria
