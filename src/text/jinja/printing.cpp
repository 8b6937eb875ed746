#include "text/jinja/printing.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

std::string number_text(const Value& value) {
  spend_steps(1);
  if (value.is_integer()) return fmt::to_string(value.integer());
  if (std::isnan(value.number())) return "nan";
  std::string text = fmt::to_string(value.number());  // the shortest form, with an exponent where Python has one
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

// `escape` gives what to write in a character's place, or an empty string to keep it.
template <typename Escape>
void write_quoted(const MarkedText& text, std::string_view quote, Escape escape, TextBuilder& out) {
  out.add(quote);
  out.add(rewritten(text, [&](const Character& c) {
    std::string escaped = escape(c.code);
    return escaped.empty() ? std::nullopt : std::optional(std::move(escaped));
  }));
  out.add(quote);
}

// The escapes that Python and JSON share.
std::string common_escape(std::uint32_t code, char quote) {
  if (code == '\\' || code == static_cast<std::uint32_t>(quote)) return {'\\', static_cast<char>(code)};
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  return code == '\t' ? "\\t" : "";
}

std::string numeric_escape(std::uint32_t code) {
  if (code <= 0xFF) return fmt::format("\\x{:02x}", code);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

std::string python_escape(std::uint32_t code, char quote) {
  std::string escaped = common_escape(code, quote);
  return !escaped.empty() || is_printable(code) ? escaped : numeric_escape(code);
}

std::string json_escape(std::uint32_t code, bool ensure_ascii) {
  std::string escaped = common_escape(code, '"');
  if (!escaped.empty() || (code >= ' ' && (code <= '~' || !ensure_ascii))) return escaped;
  if (code == '\b') return "\\b";
  if (code == '\f') return "\\f";
  if (code <= 0xFFFF) return fmt::format("\\u{:04x}", code);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD800 + ((code - 0x10000) >> 10), 0xDC00 + (code & 0x3FF));
}

void write_repr(const Value& value, TextBuilder& out);

void write_text_repr(const MarkedText& text, TextBuilder& out) {
  const auto has = [&](char c) { return text.text().find(c) != std::string::npos; };
  const std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  write_quoted(text, quote, [&](char32_t code) { return python_escape(code, quote.front()); }, out);
}

void write_list_repr(const Value& list, TextBuilder& out) {
  const bool tuple = list.is_list(ListKind::tuple);
  out.add(tuple ? "(" : "[");
  std::string_view separator;
  for (const Value& item : list.items()) {
    out.add(std::exchange(separator, ", "));
    write_repr(item, out);
  }
  if (tuple && list.items().size() == 1) out.add(",");
  out.add(tuple ? ")" : "]");
}

void write_dict_repr(const Dict& dict, TextBuilder& out) {
  out.add("{");
  std::string_view separator;
  for (const auto& [key, value] : dict.entries()) {
    out.add(std::exchange(separator, ", "));
    write_repr(key, out);
    out.add(": ");
    write_repr(value, out);
  }
  out.add("}");
}

std::string scalar_repr(const Value& value) {
  if (value.is_undefined()) return "Undefined";
  if (value.is_none()) return "None";
  if (value.is_bool()) return value.truthy() ? "True" : "False";
  return value.is_number() ? number_text(value) : fmt::format("<{}>", value.type_name());
}

// The type that Python writes around a value, if it does.
std::string_view wrapper_of(const Value& value) {
  if (value.is_markup()) return "Markup(";
  if (value.is_list(ListKind::dict_keys)) return "dict_keys(";
  if (value.is_list(ListKind::dict_values)) return "dict_values(";
  return value.is_list(ListKind::dict_items) ? "dict_items(" : "";
}

void write_repr(const Value& value, TextBuilder& out) {
  const std::string_view wrapper = wrapper_of(value);
  if (!wrapper.empty()) out.add(wrapper);
  if (value.is_text()) {
    write_text_repr(value.text(), out);
  } else if (value.is_list() && !value.is_list(ListKind::generator)) {
    write_list_repr(value, out);
  } else if (value.is_dict()) {
    write_dict_repr(value.dict(), out);
  } else {
    out.add(scalar_repr(value));
  }
  if (!wrapper.empty()) out.add(")");
}

std::string json_scalar(const Value& value) {
  if (value.is_none()) return "null";
  if (value.is_bool()) return value.truthy() ? "true" : "false";
  if (!value.is_number()) value.reject("a value that JSON can hold");
  if (std::isnan(value.number())) return "NaN";
  if (std::isinf(value.number())) return value.number() > 0 ? "Infinity" : "-Infinity";
  return number_text(value);
}

class JsonWriter {
 public:
  JsonWriter(const JsonStyle& style, TextBuilder& out) : style_(style), out_(out) {}

  void write(const Value& value) {
    if (value.is_text()) {
      write_quoted(value.text(), "\"", [&](char32_t code) { return json_escape(code, style_.ensure_ascii); }, out_);
    } else if (value.is_sequence()) {
      write_all("[", value.items(), "]", [&](const Value& item) { write(item); });
    } else if (value.is_dict()) {
      const Items keys =
          style_.sort_keys ? sorted(iterate(value), [](const Value& key) { return key; }) : iterate(value);
      write_all("{", keys, "}", [&](const Value& key) { write_member(key, get_item(value, key)); });
    } else {
      out_.add(json_scalar(value));
    }
  }

 private:
  void write_member(const Value& key, const Value& value) {
    write(key.is_text() ? key : Value(json_scalar(key), Origin::trusted));
    out_.add(style_.key_separator);
    write(value);
  }

  template <typename WriteItem>
  void write_all(std::string_view open, const Items& items, std::string_view close, WriteItem write_item) {
    out_.add(open);
    ++level_;
    for (const Value& item : items) {
      if (&item != items.data()) out_.add(style_.item_separator);
      break_line();
      write_item(item);
    }
    --level_;
    if (!items.empty()) break_line();
    out_.add(close);
  }

  void break_line() {
    if (!style_.indent) return;
    out_.add("\n");
    for (int i = 0; i < level_; ++i) out_.add(*style_.indent);
  }

  const JsonStyle& style_;
  TextBuilder& out_;
  int level_ = 0;
};

}  // namespace

void print(const Value& value, TextBuilder& out) {
  if (value.is_text()) {
    out.add(value.text());
  } else if (!value.is_undefined()) {
    write_repr(value, out);
  }
}

Value to_text(const Value& value) {
  if (value.is_text()) return value;
  TextBuilder out;
  print(value, out);
  return out.take();
}

MarkedText repr(const Value& value) {
  TextBuilder out;
  write_repr(value, out);
  return out.take();
}

MarkedText ascii_repr(const Value& value) {
  return rewritten(repr(value), [](const Character& c) {
    return c.code < 0x80 ? std::nullopt : std::optional(numeric_escape(c.code));
  });
}

MarkedText indentation(const Value& width) {
  if (width.is_text()) return part(width.text(), {0, width.text().size()});
  TextBuilder out;
  out.add_spaces(static_cast<std::size_t>(std::max<std::int64_t>(width.integer(), 0)));
  return out.take();
}

MarkedText to_json(const Value& value, const JsonStyle& style) {
  TextBuilder out;
  JsonWriter(style, out).write(value);
  return out.take();
}

}  // namespace scoria::jinja
