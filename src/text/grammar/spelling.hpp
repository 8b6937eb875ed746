// Reads one character a byte at a time: as UTF-8, or as one of JSON's escapes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "text/grammar/automaton.hpp"

namespace scoria::grammar {

inline constexpr unsigned kFirstFollower = 0x80;  // of the bytes that continue a UTF-8 sequence
inline constexpr unsigned kLastFollower = 0xBF;

constexpr bool is_follower(std::uint8_t byte) {
  return byte >= kFirstFollower && byte <= kLastFollower;
}

std::optional<char32_t> hex_digit(char32_t digit);

char32_t join_surrogates(char32_t high, char32_t low);

// The bytes of a character that have been read. As it is made, none.
struct Spelling {
  enum class Stage : std::uint8_t {
    none,
    utf8,
    backslash,
    hex_digits,
    second_escape,  // between a high surrogate and the last two digits of the low one
    complete,
  };

  // After one more byte, if that can be right. With `escapes`, this is within a JSON string.
  std::optional<Spelling> read(std::uint8_t byte, bool escapes) const;

  // What an unfinished character may still become. An unused range has its ends the wrong way round.
  std::array<CodeRange, 2> candidates() const;

  // Whether it is UTF-8 that any followers complete: none would make it overlong, a surrogate or too large.
  bool takes_any_followers() const;

  auto operator<=>(const Spelling&) const = default;

  Stage stage = Stage::none;
  std::uint8_t missing = 0;  // bytes, in this stage
  std::uint16_t size = 0;    // of UTF-8, in bytes
  char32_t code = 0;         // with zeros for the bits that are missing
};

}  // namespace scoria::grammar
