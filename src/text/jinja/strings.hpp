// Python's string operations, on UTF-8 that keeps its origin. Bytes that are not valid UTF-8 pass through.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/marked_text.hpp"

namespace scoria::jinja {

// All text is made through this, which holds it to the limits.
class TextBuilder {
 public:
  void add(std::string_view text, Origin origin = Origin::trusted);
  void add(const MarkedText& text) { add(text, {0, text.size()}); }
  void add(const MarkedText& text, ByteRange range);
  void add_spaces(std::size_t count);

  MarkedText take() { return std::move(text_); }

 private:
  void make_room(std::size_t bytes) const;

  MarkedText text_;
};

void check_text_size(std::size_t bytes);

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
bool is_digit(char32_t code);
bool is_letter(char32_t code);
bool is_numeric(char32_t code);
bool is_word_character(char32_t code);  // a regular expression's \w
bool is_lower(char32_t code);
bool is_upper(char32_t code);
bool is_printable(char32_t code);

// 2, 8 or 16 for a number that starts with 0b, 0o or 0x, and 10 for any other.
int base_of_prefix(std::string_view number);

// Byte offsets, or npos.
std::size_t find_first(std::string_view text, std::string_view needle, std::size_t from = 0);
std::size_t find_last(std::string_view text, std::string_view needle);

MarkedText part(const MarkedText& text, ByteRange range);

// `text` between copies of `fill`.
MarkedText padded(const MarkedText& text, std::size_t left, std::size_t right, const MarkedText& fill);

// `rewrite` gives what to write in a character's place, which keeps that one's origin, or nothing to leave it.
MarkedText rewritten(const MarkedText& text,
                     const std::function<std::optional<std::string>(const Character&)>& rewrite);

enum class Side : std::uint8_t { left, right, both };

// What is left after stripping `characters`, or white space.
ByteRange stripped(std::string_view text, Side side, std::optional<std::string_view> characters = {});

// Cuts at most `cuts` times, starting at the left or the right. With no separator, runs of white space separate.
std::vector<ByteRange> split(std::string_view text, std::optional<std::string_view> separator, std::size_t cuts,
                             Side from);
std::vector<ByteRange> split_lines(std::string_view text, bool keep_ends);

MarkedText replace(const MarkedText& text, std::string_view old, const MarkedText& replacement, std::size_t count);

enum class Casing : std::uint8_t {
  lower,
  upper,
  swapped,
  folded,        // str.casefold()
  sentence,      // str.capitalize()
  python_title,  // str.title(): a word starts after anything but a cased letter
  jinja_title,   // the `title` filter: a word starts after a space, a hyphen or an opening bracket
};

MarkedText change_case(const MarkedText& text, Casing casing);

}  // namespace scoria::jinja
