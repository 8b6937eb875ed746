#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "text/marked_text.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// Finds added tokens in text: the leftmost, and of those the longest.
class AddedTokenFinder {
 public:
  struct Pattern {
    std::string text;
    AddedToken token;
    bool reserved = false;  // for trusted text
  };

  // Plain text, which may be empty, and the token after it. Only the last part of a text has no token.
  struct Part {
    ByteRange text;
    std::optional<TokenId> token;
  };

  explicit AddedTokenFinder(std::vector<Pattern> patterns);

  // `text` is valid UTF-8. A reserved token is not found where it would take in a byte of a user's.
  std::vector<Part> split(const MarkedText& text) const;

 private:
  const Pattern* longest_at(const MarkedText& text, std::size_t begin) const;

  std::vector<Pattern> patterns_;  // sorted by text, so that those with a common prefix are neighbours
  std::bitset<256> first_bytes_;
};

}  // namespace scoria
