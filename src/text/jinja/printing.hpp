// Values as Python writes them. Each byte of a string, or the escape that stands for it, keeps its origin.
#pragma once

#include <optional>

#include "text/jinja/text_builder.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

// str(): a string as it is, and nothing for an undefined value.
void print(const Value& value, TextBuilder& out);
Value to_text(const Value& value);

MarkedText repr(const Value& value);
// ascii(): repr() with all other characters escaped.
MarkedText ascii_repr(const Value& value);

// What an `indent` argument stands for: a string as it is, or a number of spaces.
MarkedText indentation(const Value& width);

// The options of json.dumps().
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<MarkedText> indent;
  MarkedText item_separator{", ", Origin::trusted};
  MarkedText key_separator{": ", Origin::trusted};
};

MarkedText to_json(const Value& value, const JsonStyle& style = {});

}  // namespace scoria::jinja
