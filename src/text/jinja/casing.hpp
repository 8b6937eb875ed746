#pragma once

#include <cstdint>

#include "text/marked_text.hpp"

namespace scoria::jinja {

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
