#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "text/tokenizer/hash_index.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// Byte-pair encoding: starts from a word's characters, and joins neighbours for as long as any can be joined.
// It never makes a control token from text.
class Bpe {
 public:
  // Keeps a reference to the vocabulary.
  Bpe(const Vocabulary& vocabulary, BpeSpec spec);

  // Appends the ids of a word, which is valid UTF-8 in the vocabulary's alphabet. Takes O(n log n) time.
  void encode(std::string_view word, std::vector<TokenId>& ids) const;

 private:
  struct Join {
    float cost;  // the cheapest is made first
    TokenId result;
  };

  std::vector<TokenId> characters_of(std::string_view word) const;
  bool has_byte_tokens(std::string_view character) const;
  void join_all(std::vector<TokenId>& tokens) const;
  std::optional<Join> join_by_rank(TokenId left, TokenId right) const;
  std::optional<Join> join_by_score(TokenId left, TokenId right) const;

  const Vocabulary& vocabulary_;
  BpeSpec spec_;
  HashIndex merge_ranks_;
  std::array<std::optional<TokenId>, 256> byte_tokens_;
};

}  // namespace scoria
