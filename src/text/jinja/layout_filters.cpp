// Filters that fit text to lines and columns.
#include <algorithm>
#include <cstdint>

#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/pretty_printing.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"
#include "text/jinja/wrapping.hpp"

namespace scoria::jinja {
namespace {

Value center(const Value& self, const Arguments& arguments) {
  const auto [width] = arguments.bind("width");
  return call(bind_method(to_text(self), "center"), {{width.integer_or(80)}});
}

Value indent(const Value& self, const Arguments& arguments) {
  const auto [width, indent_first, indent_blank] = arguments.bind("width", "first", "blank");
  const MarkedText margin = indentation(width.is_undefined() ? 4 : width);
  const Value ended = apply(Operator::add, self, Value("\n", Origin::trusted));
  TextBuilder out;
  for (const ByteRange& line : split_lines(ended.string(), false)) {
    const bool first = line.begin == 0;
    if (!first) out.add("\n", ended.text().origin({line.begin - 1, line.begin}));
    if (first ? indent_first.truthy() : indent_blank.truthy() || line.begin < line.end) out.add(margin);
    out.add(ended.text(), line);
  }
  return Value(out.take()).with_markup(self.is_markup());
}

Value pprint(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return pretty_repr(self);
}

Value truncate(const Value& self, const Arguments& arguments) {
  const auto [given_length, cut_words, given_end, given_leeway] =
      arguments.bind("length", "killwords", "end", "leeway");
  const Value end = given_end.is_undefined() ? Value("...", Origin::trusted) : given_end;
  const std::int64_t longest = given_length.integer_or(255);
  const std::int64_t leeway = given_leeway.integer_or(5);
  const auto end_length = static_cast<std::int64_t>(length(end));
  if (longest < end_length || leeway < 0) fault("`truncate` needs room for its ending, and a leeway of 0 or more");
  if (static_cast<std::int64_t>(length(self)) - leeway <= longest) return self;
  Value kept = slice(self, {}, longest - end_length, {});
  if (!cut_words.truthy()) kept = get_item(call(bind_method(kept, "rsplit"), {{Value(" ", Origin::trusted), 1}}), 0);
  return apply(Operator::add, kept, end);
}

Value wordcount(const Value& self, const Arguments& arguments) {
  arguments.bind();
  const Value text = to_text(self);
  std::size_t words = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < text.text().size();) {
    const Character c = character_at(text.string(), at);
    if (!std::exchange(in_word, is_word_character(c.code)) && in_word) ++words;
    at = c.bytes.end;
  }
  return words;
}

Value wordwrap(const Value& self, const Arguments& arguments) {
  const auto [width, break_words, given_break, break_on_hyphens] =
      arguments.bind("width", "break_long_words", "wrapstring", "break_on_hyphens");
  if (width.integer_or(79) < 1) fault("`wordwrap` needs a width of 1 or more");
  const WrapStyle style{.width = static_cast<std::size_t>(width.integer_or(79)),
                        .break_long_words = break_words.is_undefined() || break_words.truthy(),
                        .break_on_hyphens = break_on_hyphens.is_undefined() || break_on_hyphens.truthy()};
  const Value line_break = given_break.is_absent() ? Value("\n", Origin::trusted) : given_break;
  TextBuilder out;
  for (const ByteRange& range : split_lines(self.string(), false)) {
    if (range.begin > 0) out.add(line_break.text());
    const MarkedText paragraph = part(self.text(), range);
    bool first = true;
    for (const ByteRange& line : wrap_paragraph(paragraph.text(), style)) {
      if (!std::exchange(first, false)) out.add(line_break.text());
      out.add(paragraph, line);
    }
  }
  return out.take();
}

}  // namespace

std::span<const Builtin> layout_filters() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"center", center},
      {"indent", indent},
      {"pprint", pprint},
      {"truncate", truncate},
      {"wordcount", wordcount},
      {"wordwrap", wordwrap},
  });
  return kTable;
}

}  // namespace scoria::jinja
