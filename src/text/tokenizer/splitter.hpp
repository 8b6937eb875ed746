#pragma once

#include <span>
#include <vector>

#include "base/kept_tokens.hpp"
#include "text/tokenizer/bpe.hpp"
#include "text/tokenizer/word_piece.hpp"

namespace scoria {

// Whether the token is plain text of several characters, each of which has a token of its own. Only those may be
// pruned.
bool can_split(const TokenizerSpec& spec, TokenId id);

// Spells pruned tokens with kept ones: it encodes each one's text again, as if the pruned tokens did not exist. So a
// text whose tokens were all kept has the ids that it always had.
class Splitter {
 public:
  // Keeps a reference to the spec.
  Splitter(const TokenizerSpec& spec, KeptTokens kept);

  std::vector<TokenId> split(std::span<const TokenId> ids) const;

 private:
  KeptTokens kept_;
  Alphabet alphabet_;
  Vocabulary vocabulary_;  // in which the pruned tokens are control tokens, which no text becomes
  Bpe bpe_;
  WordPiece word_piece_;
};

}  // namespace scoria
