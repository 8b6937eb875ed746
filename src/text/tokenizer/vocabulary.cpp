#include "text/tokenizer/vocabulary.hpp"

#include <functional>
#include <utility>

namespace scoria {
namespace {

std::uint32_t hash_of(std::string_view text) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(text));
}

}  // namespace

Vocabulary::Vocabulary(std::vector<Token> tokens) : tokens_(std::move(tokens)), index_(tokens_.size()) {
  for (auto id = static_cast<TokenId>(size()) - 1; id >= 0; --id) {
    const std::string& text = (*this)[id].text;
    index_.put(hash_of(text), id, [&](TokenId other) { return (*this)[other].text == text; });
  }
}

std::optional<TokenId> Vocabulary::find(std::string_view text) const {
  return index_.find(hash_of(text), [&](TokenId id) { return (*this)[id].text == text; });
}

std::optional<TokenId> Vocabulary::find(std::string_view text, TokenKind kind) const {
  const std::optional<TokenId> id = find(text);
  return id && (*this)[*id].kind == kind ? id : std::nullopt;
}

}  // namespace scoria
