// Breaking text into lines, as Python's textwrap does.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "text/marked_text.hpp"

namespace scoria::jinja {

struct WrapStyle {
  std::size_t width;  // in characters, at least 1
  bool break_long_words;
  bool break_on_hyphens;
};

std::vector<ByteRange> wrap_paragraph(std::string_view text, const WrapStyle& style);

}  // namespace scoria::jinja
