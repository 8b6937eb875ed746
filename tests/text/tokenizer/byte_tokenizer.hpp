// A tokenizer for tests that need no files.
#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

#include "text/tokenizer/spec.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria::test {

inline constexpr TokenId kFirstAdded = 256;

// Ids 0 to 255 are the bytes. The control tokens follow from kFirstAdded, then the words, which are recognized whole.
// Set `bos`, `eos` or `before_text` as a test needs, and pass the result to Tokenizer's constructor.
inline TokenizerSpec byte_tokenizer_spec(const std::vector<std::string>& controls = {},
                                         const std::vector<std::string>& words = {}) {
  TokenizerSpec spec{.alphabet = Alphabet::sentence_piece};
  std::vector<Token> tokens;
  const auto add = [&](const std::string& text, TokenKind kind) {
    spec.added_tokens.push_back({.id = static_cast<TokenId>(tokens.size())});
    tokens.push_back({text, kind});
  };
  for (int byte = 0; byte < 256; ++byte) tokens.push_back({fmt::format("<0x{:02X}>", byte), TokenKind::byte});
  for (const std::string& control : controls) add(control, TokenKind::control);
  for (const std::string& word : words) add(word, TokenKind::user_defined);
  spec.vocabulary = Vocabulary(std::move(tokens));
  return spec;
}

inline Tokenizer byte_tokenizer(const std::vector<std::string>& controls = {},
                                const std::vector<std::string>& words = {}) {
  return Tokenizer(byte_tokenizer_spec(controls, words));
}

}  // namespace scoria::test
