// The characters of UTF-8, and their classes as Python has them. Bytes that are not valid count as characters too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "text/marked_text.hpp"

namespace scoria::jinja {

struct Character {
  char32_t code = 0;  // U+FFFD for invalid bytes
  ByteRange bytes;
};

// The character that starts at byte `at`, and the one that ends there.
Character character_at(std::string_view text, std::size_t at);
Character character_before(std::string_view text, std::size_t at);

std::size_t count_characters(std::string_view text);
// The byte at which character number `index` starts, or the size if there is none.
std::size_t offset_of_character(std::string_view text, std::size_t index);

bool is_character(std::int64_t code);
// In UTF-8. Throws a Fault for a number that is no character.
std::string encode_character(std::int64_t code);

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_digit(char32_t code);
bool is_letter(char32_t code);
bool is_numeric(char32_t code);
bool is_word_character(char32_t code);  // a regular expression's \w
bool is_lower(char32_t code);
bool is_upper(char32_t code);
bool is_printable(char32_t code);

// 2, 8 or 16 for a number that starts with 0b, 0o or 0x, and 10 for any other.
int base_of_prefix(std::string_view number);

}  // namespace scoria::jinja
