// How vocabularies spell bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "text/tokenizer/vocabulary.hpp"

namespace scoria {

enum class Alphabet : std::uint8_t {
  byte_level,      // one printable character for each byte: "Ġthe"
  sentence_piece,  // the text itself, with a mark for the space: "▁the"
  word_piece,      // a word's beginning as it is, and its later parts with a mark: "the", "##s"
};

inline constexpr const char* kSpaceMark = "▁";
inline constexpr std::string_view kContinuationMark = "##";

std::string spell_byte_level(std::string_view bytes);

// "<0x0A>": the text of a TokenKind::byte token.
std::string byte_token_text(std::uint8_t byte);

// What the token stands for.
std::string bytes_of(const Token& token, Alphabet alphabet);

}  // namespace scoria
