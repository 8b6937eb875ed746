// Token ids to text, piece by piece.
#pragma once

#include <span>
#include <string>

#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

enum class TextPosition {
  start,         // a text of its own, such as a chat reply: the space that SentencePiece puts first is dropped
  continuation,  // follows other text, such as a raw prompt
};

// Every piece is valid UTF-8: an unfinished character is held back, and bytes that can be no part of one become
// U+FFFD. Control tokens give no text.
class Detokenizer {
 public:
  Detokenizer(Tokenizer tokenizer, TextPosition position);

  // The text that this token completes, which may be none.
  std::string push(TokenId id);

  // Ends the text: U+FFFD if a character was left unfinished.
  std::string finish();

 private:
  Tokenizer tokenizer_;
  bool drop_space_;
  std::string held_;
};

// The pieces of a Detokenizer, joined.
std::string detokenize(const Tokenizer& tokenizer, std::span<const TokenId> ids, TextPosition position);

}  // namespace scoria
