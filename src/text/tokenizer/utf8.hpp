// UTF-8 that may be broken or cut short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "text/marked_text.hpp"

namespace scoria {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

struct Utf8Character {
  enum class Status : std::uint8_t { valid, invalid, unfinished };

  Status status = Status::valid;
  char32_t code = 0;     // U+FFFD unless valid
  std::size_t size = 0;  // at least 1. Of bad bytes, those that one U+FFFD replaces: Unicode's "maximal subpart"
};

// `text` is not empty.
Utf8Character first_character(std::string_view text);

// `text` is valid and not empty.
Utf8Character last_character(std::string_view text);

// The text with U+FFFD for its bad bytes, as Python's errors="replace" gives it.
MarkedText repair_utf8(const MarkedText& text);

}  // namespace scoria
