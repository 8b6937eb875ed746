// A vocabulary, arranged for making masks.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/grammar/automaton.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

// Made once for a model. It never changes, so threads may share one.
//
// Within a string nearly every token is allowed, and trying each would take milliseconds. So tokens are sorted into
// slices by the characters that they hold. If a grammar takes any n characters of a slice's class, a ready mask allows
// all its tokens up to that length, and only the others are tried.
class TokenIndex {
 public:
  using Mask = std::vector<std::uint32_t>;

  static constexpr TokenId kNoToken = -1;

  struct TrieNode {
    std::uint8_t byte = 0;
    std::uint8_t longest = 0;  // of the tokens here and below, in characters; 1 in the last slice
    std::uint16_t children = 0;
    std::uint32_t first_child = 0;
    TokenId token = kNoToken;
  };

  struct LongToken {
    TokenId id = 0;
    std::uint32_t length = 0;
  };

  struct Slice {
    // Allows its tokens of at most `length` characters.
    void allow_up_to(std::uint32_t length, Mask& mask) const;
    std::vector<grammar::CodeRange> characters;  // none in the last, which holds all that fits no other
    std::vector<TrieNode> trie;                  // the first node is the root
    std::vector<Mask> short_tokens;              // those of up to 1 character, up to 2, and so on
    std::vector<LongToken> long_tokens;          // the few others
  };

  explicit TokenIndex(const Tokenizer& tokenizer);

  const Tokenizer& tokenizer() const { return tokenizer_; }
  std::span<const Slice> slices() const { return slices_; }
  std::size_t longest_token_bytes() const { return longest_token_bytes_; }

  // The control tokens with whose names the text begins.
  std::vector<TokenId> controls_starting(std::string_view text) const;

  static Mask empty_mask(std::size_t tokens) { return Mask((tokens + 31) / 32); }
  static void allow(Mask& mask, TokenId id) { mask[id / 32U] |= 1U << (id % 32U); }
  static void forbid(Mask& mask, TokenId id) { mask[id / 32U] &= ~(1U << (id % 32U)); }

 private:
  Tokenizer tokenizer_;
  std::vector<Slice> slices_;
  std::multimap<std::string, TokenId, std::less<>> controls_;
  std::size_t longest_token_bytes_ = 0;
};

}  // namespace scoria
