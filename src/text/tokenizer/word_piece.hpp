#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer/spec.hpp"

namespace scoria {

// WordPiece: takes the longest token that a word begins with, and then again for the rest. If some part has no token,
// the whole word is unknown. It never makes a control token from text.
class WordPiece {
 public:
  // Keeps a reference to the vocabulary.
  WordPiece(const Vocabulary& vocabulary, WordPieceSpec spec);

  // Appends the ids of a word, which is valid UTF-8.
  void encode(std::string_view word, std::vector<TokenId>& ids) const;

 private:
  bool append_pieces(std::string_view word, std::vector<TokenId>& ids) const;
  std::optional<TokenId> take_longest(std::string_view mark, std::string_view& rest) const;

  const Vocabulary& vocabulary_;
  WordPieceSpec spec_;
  std::size_t longest_token_ = 0;  // in bytes
};

// Appends BertPreTokenizer: white space parts words, and each punctuation mark is one.
void add_bert_splits(std::vector<pretokenization::Step>& steps);

}  // namespace scoria
