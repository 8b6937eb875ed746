// One value in one of Python's formats. formatting.hpp reads these from a pattern.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "text/jinja/value.hpp"

namespace scoria::jinja {

// A char that is 0 was not given.
struct FormatSpec {
  MarkedText fill{" ", Origin::trusted};
  char align = 0;  // < > ^, or = to fill between the sign and the digits
  char sign = 0;   // + - or a space
  bool alternate = false;
  std::size_t width = 0;
  char grouping = 0;  // , or _
  std::optional<std::size_t> precision;
  std::size_t least_digits = 0;  // of an integer
  char type = 0;
};

// With `precision` digits after the point.
std::string fixed_digits(double number, std::size_t precision);

// `value` is a string or a number.
MarkedText format_value(const Value& value, const FormatSpec& spec);

}  // namespace scoria::jinja
