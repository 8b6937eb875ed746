#include "text/jinja/characters.hpp"

#include <utf8proc.h>

#include <algorithm>

#include "base/ascii.hpp"
#include "base/utf8.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kDecodingCost = 4;  // decoding a character takes as long as copying some bytes

utf8proc_category_t category(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

}  // namespace

Character character_at(std::string_view text, std::size_t at) {
  spend_bytes(kDecodingCost);
  const Utf8Character character = first_character(text.substr(at));
  return {character.code, {at, at + character.size}};
}

Character character_before(std::string_view text, std::size_t at) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(at, 4); ++size) {
    if ((static_cast<unsigned char>(text[at - size]) & 0xC0) == 0x80) continue;
    const Character character = character_at(text, at - size);
    if (character.bytes.end == at) return character;
  }
  return {kReplacementCharacter, {at - 1, at}};
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); at = character_at(text, at).bytes.end) ++count;
  return count;
}

std::size_t offset_of_character(std::string_view text, std::size_t index) {
  std::size_t at = 0;
  for (; index > 0 && at < text.size(); --index) at = character_at(text, at).bytes.end;
  return at;
}

bool is_character(std::int64_t code) {
  return code >= 0 && code <= 0x10FFFF && utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code));
}

std::string encode_character(std::int64_t code) {
  if (!is_character(code)) fault("{} is not the number of a character", code);
  std::string text;
  append_utf8(text, static_cast<char32_t>(code));
  return text;
}

bool is_space(char32_t code) {
  return code == '\t' || code == 0x1F || is_line_break(code) || category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_line_break(char32_t code) {
  return std::u32string_view(U"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029").find(code) != std::u32string_view::npos;
}

bool is_digit(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_ND;
}

bool is_letter(char32_t code) {
  return category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_LO;
}

bool is_numeric(char32_t code) {
  return category(code) >= UTF8PROC_CATEGORY_ND && category(code) <= UTF8PROC_CATEGORY_NO;
}

bool is_word_character(char32_t code) {
  return code == '_' || is_letter(code) || is_numeric(code);
}

bool is_lower(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_LL;
}

bool is_upper(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_LU;
}

bool is_printable(char32_t code) {
  // Letters, marks, numbers, punctuation and symbols lie between "unassigned" and the separators.
  return code == ' ' || (category(code) > UTF8PROC_CATEGORY_CN && category(code) < UTF8PROC_CATEGORY_ZS);
}

int base_of_prefix(std::string_view number) {
  const std::string prefix = ascii_lowercase(number.substr(0, 2));
  if (prefix == "0b") return 2;
  if (prefix == "0o") return 8;
  return prefix == "0x" ? 16 : 10;
}

}  // namespace scoria::jinja
