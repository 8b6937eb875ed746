#include "text/jinja/pretty_printing.hpp"

#include <cstdint>
#include <vector>

#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

Value with_sorted_keys(const Value& value) {
  if (value.is_dict()) {
    Dict dict;
    for (const Value& key : sorted(iterate(value), [](const Value& same) { return same; })) {
      dict.set(key, with_sorted_keys(get_item(value, key)));
    }
    return dict;
  }
  if (!value.is_sequence()) return value;
  Items items = iterate(value);
  for (Value& item : items) item = with_sorted_keys(item);
  return {std::move(items), value.list_kind()};
}

// `indent` is the column at which a value starts, and `reserve` the room that what closes it needs on its last line.
class PrettyPrinter {
 public:
  MarkedText run(const Value& value) {
    const bool in_brackets = value.is_text() && !fits(value, 0) && pieces(value.text(), 1, 1).size() > 1;
    const std::size_t bracket = in_brackets ? 1 : 0;
    if (in_brackets) out_.add("(");
    write(value, bracket, bracket);
    if (in_brackets) out_.add(")");
    return out_.take();
  }

 private:
  static constexpr std::size_t kWidth = 80;

  static bool fits(const Value& value, std::size_t taken) { return length(repr(value)) + taken <= kWidth; }

  // A string is cut after each line, and within a long line after the spaces that follow a word.
  static std::vector<ByteRange> pieces(const MarkedText& text, std::size_t indent, std::size_t reserve) {
    std::vector<ByteRange> found;
    for (const ByteRange& line : split_lines(text.text(), true)) {
      std::vector<ByteRange> words = split(part(text, line).text(), std::nullopt, SIZE_MAX, Side::left);
      words.push_back({line.end - line.begin, 0});
      found.push_back({line.begin, line.begin});
      for (const ByteRange& next : words) {
        const std::size_t end = line.begin + next.begin;
        const ByteRange piece = found.back();
        const std::size_t taken = indent + (end == text.size() ? reserve : 0);
        if (piece.begin < piece.end && !fits(part(text, {piece.begin, end}), taken)) found.push_back({piece.end, end});
        found.back().end = end;
      }
    }
    return found;
  }

  void write(const Value& value, std::size_t indent, std::size_t reserve) {
    const bool can_break = value.is_dict() || value.is_sequence() || (value.is_text() && !value.is_markup());
    if (!can_break || !value.truthy() || fits(value, indent + reserve)) {
      out_.add(repr(value));
    } else if (value.is_text()) {
      write_text(value.text(), indent, reserve);
    } else {
      write_items(value, indent + 1, reserve);
    }
  }

  void write_text(const MarkedText& text, std::size_t indent, std::size_t reserve) {
    for (const ByteRange& piece : pieces(text, indent, reserve)) {
      if (piece.begin > 0) break_line(indent);
      out_.add(repr(part(text, piece)));
    }
  }

  void write_items(const Value& container, std::size_t indent, std::size_t reserve) {
    const Items items = iterate(container);
    std::string_view brackets = container.is_dict() ? "{}" : "[]";
    if (container.is_list(ListKind::tuple)) brackets = items.size() == 1 ? "(,)" : "()";
    out_.add(brackets.substr(0, 1));
    for (const Value& item : items) {
      const bool last = &item == &items.back();
      const std::size_t column = container.is_dict() ? indent + write_key(item) : indent;
      write(container.is_dict() ? get_item(container, item) : item, column, last ? reserve + brackets.size() - 1 : 1);
      out_.add(last ? brackets.substr(1) : ",");
      if (!last) break_line(indent);
    }
  }

  // Gives the columns that it took.
  std::size_t write_key(const Value& key) {
    const MarkedText text = repr(key);
    out_.add(text);
    out_.add(": ");
    return count_characters(text.text()) + 2;
  }

  void break_line(std::size_t indent) {
    out_.add("\n");
    out_.add_spaces(indent);
  }

  TextBuilder out_;
};

}  // namespace

MarkedText pretty_repr(const Value& value) {
  return PrettyPrinter().run(with_sorted_keys(value));
}

}  // namespace scoria::jinja
