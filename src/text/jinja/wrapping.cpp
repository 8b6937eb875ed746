#include "text/jinja/wrapping.hpp"

#include <algorithm>
#include <cstdint>
#include <string>

#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::u32string_view::npos;

bool is_blank(char32_t code) {
  return code == ' ' || (code >= '\t' && code <= '\r');
}

// Positions count characters.
class Paragraph {
 public:
  Paragraph(std::string_view text, const WrapStyle& style) : style_(style) {
    spend_bytes(text.size() * (sizeof(char32_t) + (2 * sizeof(std::size_t))));
    while (offsets_.back() < text.size()) {
      const Character c = character_at(text, offsets_.back());
      codes_ += c.code;
      offsets_.push_back(c.bytes.end);
    }
    while (chunk_ends_.size() < codes_.size()) {
      const std::size_t end = chunk_end(chunk_ends_.size());
      chunk_ends_.resize(end, end);
    }
  }

  std::vector<ByteRange> lines() const {
    std::vector<ByteRange> found;
    for (std::size_t begin = 0; begin < codes_.size();) {
      if (!found.empty() && is_blank(codes_[begin])) begin = chunk_ends_[begin];
      std::size_t end = begin;
      std::size_t last = begin;  // where the line's last chunk starts
      while (end < codes_.size() && chunk_ends_[end] - begin <= style_.width)
        last = std::exchange(end, chunk_ends_[end]);
      if (end < codes_.size() && chunk_ends_[end] - end > style_.width && (style_.break_long_words || end == begin)) {
        last = std::exchange(end, style_.break_long_words ? cut(end, begin + style_.width) : chunk_ends_[end]);
      }
      const std::size_t shown = is_blank(at(last)) ? last : end;
      if (shown > begin) found.push_back({offsets_[begin], offsets_[shown]});
      begin = end;
    }
    return found;
  }

 private:
  // 0 outside the text, on either side.
  char32_t at(std::size_t index) const { return index < codes_.size() ? codes_[index] : 0; }
  bool letter_at(std::size_t index) const { return is_word_character(at(index)) && !is_digit(at(index)); }

  // Two or more hyphens between words: one past them, or 0.
  std::size_t dash_end(std::size_t begin) const {
    const char32_t before = at(begin - 1);
    if (!is_word_character(before) && std::u32string_view(U"!\"'&.,?").find(before) == kNone) return 0;
    const std::size_t end = codes_.find_first_not_of('-', begin);
    return end != kNone && end >= begin + 2 && is_word_character(at(end)) ? end : 0;
  }

  // A hyphen needs two letters on each side, which another hyphen may part.
  bool follows_hyphen(std::size_t index) const {
    const bool before =
        letter_at(index - 2) && (letter_at(index - 3) || (at(index - 3) == '-' && letter_at(index - 4)));
    const bool after = letter_at(index) && (letter_at(index + 1) || (at(index + 1) == '-' && letter_at(index + 2)));
    return at(index - 1) == '-' && before && after;
  }

  // A chunk is a run of blanks, a dash, or a word as far as a line may end.
  std::size_t chunk_end(std::size_t begin) const {
    const bool blank = is_blank(codes_[begin]);
    if (const std::size_t end = style_.break_on_hyphens ? dash_end(begin) : 0; end > 0) return end;
    std::size_t end = begin + 1;
    for (; end < codes_.size() && is_blank(codes_[end]) == blank; ++end) {
      if (style_.break_on_hyphens && (follows_hyphen(end) || dash_end(end) > 0)) break;
    }
    return end;
  }

  // Where to break a word that is longer than a line.
  std::size_t cut(std::size_t begin, std::size_t limit) const {
    const std::u32string_view fitting = std::u32string_view(codes_).substr(begin, limit - begin);
    const std::size_t hyphen = style_.break_on_hyphens ? fitting.rfind('-') : kNone;
    return hyphen != kNone && fitting.find_first_not_of('-') < hyphen ? begin + hyphen + 1 : limit;
  }

  WrapStyle style_;
  std::u32string codes_;
  std::vector<std::size_t> offsets_{0};  // in bytes, of each character and the end
  std::vector<std::size_t> chunk_ends_;  // of the chunk that each character is in
};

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

std::vector<ByteRange> wrap_paragraph(std::string_view text, const WrapStyle& style) {
  return Paragraph(text, style).lines();
}

MarkedText pretty_repr(const Value& value) {
  return PrettyPrinter().run(with_sorted_keys(value));
}

}  // namespace scoria::jinja
