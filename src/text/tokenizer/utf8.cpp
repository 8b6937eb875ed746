#include "text/tokenizer/utf8.hpp"

#include <algorithm>
#include <array>

namespace scoria {
namespace {

// Unicode's well-formed sequences. The limits on the second byte rule out overlong forms, surrogates and code points
// past U+10FFFF.
struct Sequence {
  std::uint8_t first_lead, last_lead;
  std::uint8_t lowest_second, highest_second;
  std::uint8_t size;
};

constexpr auto kSequences = std::to_array<Sequence>({
    {0xC2, 0xDF, 0x80, 0xBF, 2},
    {0xE0, 0xE0, 0xA0, 0xBF, 3},
    {0xE1, 0xEC, 0x80, 0xBF, 3},
    {0xED, 0xED, 0x80, 0x9F, 3},
    {0xEE, 0xEF, 0x80, 0xBF, 3},
    {0xF0, 0xF0, 0x90, 0xBF, 4},
    {0xF1, 0xF3, 0x80, 0xBF, 4},
    {0xF4, 0xF4, 0x80, 0x8F, 4},
});

bool is_continuation(char byte) {
  return (static_cast<std::uint8_t>(byte) & 0xC0U) == 0x80;
}

}  // namespace

Utf8Character first_character(std::string_view text) {
  using enum Utf8Character::Status;
  const auto lead = static_cast<std::uint8_t>(text.front());
  if (lead < 0x80) return {valid, lead, 1};

  const auto* sequence = std::ranges::find_if(
      kSequences, [&](const Sequence& row) { return lead >= row.first_lead && lead <= row.last_lead; });
  if (sequence == kSequences.end()) return {invalid, kReplacementCharacter, 1};

  char32_t code = lead & (0x7FU >> sequence->size);
  for (std::size_t i = 1; i < sequence->size; ++i) {
    if (i == text.size()) return {unfinished, kReplacementCharacter, i};
    const auto byte = static_cast<std::uint8_t>(text[i]);
    const bool fits =
        i == 1 ? byte >= sequence->lowest_second && byte <= sequence->highest_second : is_continuation(text[i]);
    if (!fits) return {invalid, kReplacementCharacter, i};
    code = (code << 6U) | (byte & 0x3FU);
  }
  return {valid, code, sequence->size};
}

Utf8Character last_character(std::string_view text) {
  std::size_t begin = text.size() - 1;
  while (begin > 0 && is_continuation(text[begin])) --begin;
  return first_character(text.substr(begin));
}

MarkedText repair_utf8(const MarkedText& text) {
  const std::string_view bytes = text.text();
  MarkedText repaired;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    const Utf8Character character = first_character(bytes.substr(at));
    const std::size_t end = at + character.size;
    if (character.status != Utf8Character::Status::valid) {
      repaired.append(text, {copied, at});
      repaired.append("\uFFFD", text.origin({at, end}));
      copied = end;
    }
    at = end;
  }
  repaired.append(text, {copied, bytes.size()});
  return repaired;
}

}  // namespace scoria
