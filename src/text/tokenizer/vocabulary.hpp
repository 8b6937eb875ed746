// A tokenizer's tokens, found by id or by text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/token.hpp"
#include "text/tokenizer/hash_index.hpp"

namespace scoria {

enum class TokenKind : std::uint8_t {
  normal,
  control,       // structures a prompt; hidden from readers
  user_defined,  // added after training, and never spelled in the byte-level alphabet
  byte,          // "<0x0A>"
  unused,        // padding
};

struct Token {
  std::string text;  // as the file spells it: "Ġthe", "▁the"
  TokenKind kind = TokenKind::normal;
};

class Vocabulary {
 public:
  Vocabulary() : Vocabulary(std::vector<Token>{}) {}
  explicit Vocabulary(std::vector<Token> tokens);

  std::size_t size() const { return tokens_.size(); }
  bool contains(std::int64_t id) const { return id >= 0 && static_cast<std::size_t>(id) < size(); }
  const Token& operator[](TokenId id) const { return tokens_[static_cast<std::size_t>(id)]; }

  // Of tokens that share a text, the first.
  std::optional<TokenId> find(std::string_view text) const;
  std::optional<TokenId> find(std::string_view text, TokenKind kind) const;

  void set_kind(TokenId id, TokenKind kind) { tokens_[static_cast<std::size_t>(id)].kind = kind; }

 private:
  std::vector<Token> tokens_;
  HashIndex index_;
};

}  // namespace scoria
