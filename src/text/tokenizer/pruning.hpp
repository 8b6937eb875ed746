// Chooses the tokens that a pruned model keeps.
#pragma once

#include <span>
#include <string_view>

#include "base/kept_tokens.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

struct Pruning {
  int count = 0;                     // to keep
  int vocabulary = 0;                // the model's rows, which may be more or fewer than the tokenizer's ids
  std::string_view sample;           // may be empty
  std::span<const TokenId> special;  // ids that must stay, besides those that the tokenizer knows of
};

// Keeps, in this order:
//   - all that is not plain text, and all that cannot be spelled with shorter tokens, so that any text still encodes;
//   - the sample's tokens, the most frequent first;
//   - the rest by their first merge, or by their score, or else by id.
// Throws, with the range, if `count` is less than the first kind or more than the vocabulary.
KeptTokens choose_kept_tokens(const Tokenizer& tokenizer, const Pruning& pruning);

}  // namespace scoria
