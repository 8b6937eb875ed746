#include "text/grammar/spelling.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

namespace scoria::grammar {
namespace {

using enum Spelling::Stage;

constexpr CodeRange kNoCodes{1, 0};
constexpr unsigned kFollowerBits = 6;
constexpr unsigned kDigitBits = 4;
constexpr unsigned kSurrogateBits = 10;
constexpr char32_t kFirstPaired = 0x10000;
constexpr std::array<char32_t, 5> kLowestOfSize{0, 0, 0x80, 0x800, kFirstPaired};

// Each pair is a letter that may follow a backslash, and what it stands for.
constexpr std::array<std::string_view, 8> kShortEscapes{"\"\"", "\\\\", "//", "b\b", "f\f", "n\n", "r\r", "t\t"};

constexpr CodeRange with_any_bits(char32_t code, unsigned bits) {
  return {code, code + (1U << bits) - 1};
}

// `codes` does not reach past the surrogates on both sides.
constexpr CodeRange without_surrogates(CodeRange codes) {
  if (codes.last < kFirstSurrogate || codes.last > kLastSurrogate) return codes;
  return {codes.first, kFirstSurrogate - 1};
}

Spelling finished(char32_t code) {
  return {.stage = complete, .code = code};
}

std::optional<Spelling> read_first(std::uint8_t byte, bool escapes) {
  if (escapes && byte == '\\') return Spelling{.stage = backslash};
  if (escapes && (byte < ' ' || byte == '"')) return std::nullopt;
  const auto size = static_cast<std::uint8_t>(std::countl_one(byte));
  if (size == 0) return finished(byte);
  if (size == 1 || size >= kLowestOfSize.size()) return std::nullopt;
  const auto missing = static_cast<std::uint8_t>(size - 1);
  return Spelling{utf8, missing, size, (byte & (0x7FU >> size)) << (kFollowerBits * missing)};
}

// An invalid sequence is out of candidates before its last byte, so it is not looked for here.
std::optional<Spelling> read_follower(Spelling spelling, std::uint8_t byte) {
  if (!is_follower(byte)) return std::nullopt;
  spelling.code |= (byte - kFirstFollower) << (kFollowerBits * --spelling.missing);
  return spelling.missing == 0 ? finished(spelling.code) : spelling;
}

std::optional<Spelling> read_escape(std::uint8_t byte) {
  if (byte == 'u') return Spelling{.stage = hex_digits, .missing = 4};
  for (const std::string_view escape : kShortEscapes) {
    if (escape.front() == static_cast<char>(byte)) return finished(escape.back());
  }
  return std::nullopt;
}

std::optional<Spelling> read_digit(Spelling spelling, std::uint8_t byte) {
  const std::optional<char32_t> digit = hex_digit(byte);
  if (!digit) return std::nullopt;
  spelling.code |= *digit << (kDigitBits * --spelling.missing);
  if (spelling.missing > 0) return spelling;
  if (spelling.code < kFirstSurrogate || spelling.code >= kFirstLowSurrogate) return finished(spelling.code);
  return Spelling{.stage = second_escape, .missing = 4, .code = join_surrogates(spelling.code, kFirstLowSurrogate)};
}

// Reads "\udc" to "\udf".
std::optional<Spelling> read_second_escape(Spelling spelling, std::uint8_t byte) {
  const char32_t digit = hex_digit(byte).value_or(0);
  const std::array<bool, 4> fits{digit >= 0xC, digit == 0xD, byte == 'u', byte == '\\'};
  if (!fits.at(--spelling.missing)) return std::nullopt;
  if (spelling.missing > 0) return spelling;
  return Spelling{.stage = hex_digits, .missing = 2, .code = spelling.code | (digit - 0xC) << (2 * kDigitBits)};
}

std::array<CodeRange, 2> escaped_candidates(CodeRange units) {
  if (units.first < kFirstSurrogate && units.last > kLastSurrogate) return {{{0, kLastCode}, kNoCodes}};
  const char32_t first_high = std::max(units.first, kFirstSurrogate);
  const char32_t last_high = std::min<char32_t>(units.last, kFirstLowSurrogate - 1);
  const CodeRange pairs{join_surrogates(first_high, kFirstLowSurrogate), join_surrogates(last_high, kLastSurrogate)};
  return {without_surrogates(units), first_high <= last_high ? pairs : kNoCodes};
}

}  // namespace

std::optional<char32_t> hex_digit(char32_t digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
  if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
  return std::nullopt;
}

char32_t join_surrogates(char32_t high, char32_t low) {
  return kFirstPaired + ((high - kFirstSurrogate) << kSurrogateBits) + (low - kFirstLowSurrogate);
}

std::optional<Spelling> Spelling::read(std::uint8_t byte, bool escapes) const {
  switch (stage) {
    case utf8: return read_follower(*this, byte);
    case backslash: return read_escape(byte);
    case hex_digits: return read_digit(*this, byte);
    case second_escape: return read_second_escape(*this, byte);
    default: return read_first(byte, escapes);
  }
}

std::array<CodeRange, 2> Spelling::candidates() const {
  if (stage == hex_digits) return escaped_candidates(with_any_bits(code, kDigitBits * missing));
  if (stage == second_escape) return {with_any_bits(code, kSurrogateBits), kNoCodes};
  if (stage != utf8) return {{{0, kLastCode}, kNoCodes}};
  const CodeRange codes = with_any_bits(code, kFollowerBits * missing);
  return {without_surrogates({std::max(codes.first, kLowestOfSize.at(size)), std::min(codes.last, kLastCode)}),
          kNoCodes};
}

bool Spelling::takes_any_followers() const {
  if (stage != utf8) return false;
  const CodeRange valid = candidates().front();
  return valid.first == code && valid.last == with_any_bits(code, kFollowerBits * missing).last;
}

}  // namespace scoria::grammar
