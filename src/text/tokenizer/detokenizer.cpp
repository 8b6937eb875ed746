#include "text/tokenizer/detokenizer.hpp"

#include <string_view>
#include <utility>

#include "base/utf8.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {

Detokenizer::Detokenizer(Tokenizer tokenizer, TextPosition position)
    : tokenizer_(std::move(tokenizer)),
      drop_space_(position == TextPosition::start && tokenizer_.adds_leading_space()) {}

std::string Detokenizer::push(TokenId id) {
  if (tokenizer_.is_control(id)) return {};
  const std::string bytes = held_ + tokenizer_.token_bytes(id);
  std::string_view rest = bytes;
  if (!rest.empty() && std::exchange(drop_space_, false) && rest.front() == ' ') rest.remove_prefix(1);

  std::string text;
  while (!rest.empty()) {
    const Utf8Character character = first_character(rest);
    if (character.status == Utf8Character::Status::unfinished) break;
    append_utf8(text, character.code);
    rest.remove_prefix(character.size);
  }
  held_ = rest;
  return text;
}

std::string Detokenizer::finish() {
  std::string text;
  if (!held_.empty()) append_utf8(text, kReplacementCharacter);
  held_.clear();
  return text;
}

std::string detokenize(const Tokenizer& tokenizer, std::span<const TokenId> ids, TextPosition position) {
  Detokenizer detokenizer(tokenizer, position);
  std::string text;
  for (const TokenId id : ids) text += detokenizer.push(id);
  return text + detokenizer.finish();
}

}  // namespace scoria
