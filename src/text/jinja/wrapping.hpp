// Breaking text and values into lines, as Python's textwrap and pprint do.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "text/jinja/value.hpp"

namespace scoria::jinja {

struct WrapStyle {
  std::size_t width;  // in characters, at least 1
  bool break_long_words;
  bool break_on_hyphens;
};

std::vector<ByteRange> wrap_paragraph(std::string_view text, const WrapStyle& style);

// repr() with sorted keys, on lines of 80 characters.
MarkedText pretty_repr(const Value& value);

}  // namespace scoria::jinja
