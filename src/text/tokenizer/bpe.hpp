#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text/tokenizer/hash_index.hpp"
#include "text/tokenizer/seams.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// Byte-pair encoding: starts from a word's characters, and joins neighbours for as long as any can be joined.
// It never makes a control token from text.
class Bpe {
 public:
  // Keeps a reference to both.
  Bpe(const Vocabulary& vocabulary, const BpeSpec& spec);

  // Appends the ids of a word, which is valid UTF-8 in the vocabulary's alphabet. Takes O(n log n) time.
  void encode(std::string_view word, std::vector<TokenId>& ids) const;

 private:
  struct Join {
    float cost;  // the cheapest is made first
    TokenId result;
  };

  void append_characters(std::string_view word, std::vector<TokenId>& ids) const;
  bool has_byte_tokens(std::string_view character) const;
  const Seams& seams() const;

  // These join in place, and return the front part of `tokens`, which then holds the result.
  std::span<TokenId> join_between_seams(std::span<TokenId> tokens) const;
  std::span<TokenId> join_few(std::span<TokenId> tokens) const;
  std::span<TokenId> join_many(std::span<TokenId> tokens) const;

  std::optional<Join> join_of(TokenId left, TokenId right) const;
  std::optional<Join> join_by_rank(TokenId left, TokenId right) const;
  std::optional<Join> join_by_score(TokenId left, TokenId right) const;

  const Vocabulary& vocabulary_;
  const BpeSpec& spec_;
  HashIndex merge_ranks_;
  std::array<std::optional<TokenId>, 256> byte_tokens_;
  // Made for the first long word, so that loading does not wait for it.
  mutable std::once_flag seams_made_;
  mutable std::optional<Seams> seams_;
};

}  // namespace scoria
