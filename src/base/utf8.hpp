#pragma once

#include <array>
#include <string>

namespace scoria {

// `code` is at most U+10FFFF.
inline void append_utf8(std::string& text, char32_t code) {
  constexpr std::array<char32_t, 4> kLeads{0x00, 0xC0, 0xE0, 0xF0};
  unsigned followers = unsigned{code >= 0x80} + unsigned{code >= 0x800} + unsigned{code >= 0x10000};
  text += static_cast<char>(kLeads.at(followers) | code >> (6 * followers));
  while (followers-- > 0) text += static_cast<char>(0x80U | (code >> (6 * followers) & 0x3FU));
}

}  // namespace scoria
