// The filters for HTML and URLs.
#include "text/jinja/markup.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/display.hpp"
#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

Value safe(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return to_text(self).with_markup(true);
}

template <bool even_markup>
Value escape(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return escaped(even_markup ? to_text(self).with_markup(false) : self);
}

// What "&name;" stands for, or nothing.
std::string entity_text(std::string_view name) {
  static constexpr auto kNamed = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"amp", "&"}, {"apos", "'"}, {"gt", ">"}, {"lt", "<"}, {"nbsp", "\u00A0"}, {"quot", "\""}});
  for (const auto& [known, text] : kNamed) {
    if (name == known) return std::string(text);
  }
  if (!name.starts_with('#')) return {};
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const char* last = name.data() + name.size();
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(name.data() + (is_hex ? 2 : 1), last, code, is_hex ? 16 : 10);
  if (error != std::errc() || end != last) return {};
  return code != 0 && is_character(code) ? encode_character(code) : "\uFFFD";
}

MarkedText without_entities(const MarkedText& text) {
  constexpr std::size_t kLongestName = 10;
  const std::string_view bytes = text.text();
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = find_first(bytes, "&"); at != kNone; at = find_first(bytes, "&", at + 1)) {
    const std::size_t size = bytes.substr(at + 1, kLongestName).find(';');
    const std::string meaning = size == kNone ? "" : entity_text(bytes.substr(at + 1, size));
    if (meaning.empty()) continue;
    out.add(text, {copied, at});
    copied = at + size + 2;
    out.add(meaning, text.origin({at, copied}));
  }
  out.add(text, {copied, text.size()});
  return out.take();
}

MarkedText without_tags(const MarkedText& text) {
  const std::string_view bytes = text.text();
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = find_first(bytes, "<"); at != kNone; at = find_first(bytes, "<", copied)) {
    const bool is_comment = bytes.substr(at).starts_with("<!--");
    const std::string_view closing = is_comment ? "-->" : ">";
    const std::size_t end = find_first(bytes, closing, is_comment ? at + 4 : at);
    if (end == kNone) break;
    out.add(text, {copied, at});
    copied = end + closing.size();
  }
  out.add(text, {copied, text.size()});
  return out.take();
}

Value striptags(const Value& self, const Arguments& arguments) {
  arguments.bind();
  const MarkedText text = without_tags(to_text(self).text());
  TextBuilder out;
  bool first = true;
  for (const ByteRange& word : split(text.text(), std::nullopt, SIZE_MAX, Side::left)) {
    if (!std::exchange(first, false)) out.add(" ", text.origin({word.begin - 1, word.begin}));
    out.add(text, word);
  }
  return without_entities(out.take());
}

Value xmlattr(const Value& self, const Arguments& arguments) {
  const auto [autospace] = arguments.bind("autospace");
  TextBuilder out;
  bool space = autospace.is_undefined() || autospace.truthy();
  for (const auto& [name, value] : self.dict().entries()) {
    spend_steps(1);
    if (value.is_absent()) continue;
    if (name.string().find_first_of(" \t\n\r\f\v/>=") != kNone) {
      fault("{} cannot be the name of an attribute", in_quotes(name.string()));
    }
    if (std::exchange(space, true)) out.add(" ");
    out.add(escaped(name).text());
    out.add("=\"");
    out.add(escaped(value).text());
    out.add("\"");
  }
  return out.take();
}

MarkedText url_quoted(const Value& value, bool in_query) {
  const Value text = to_text(value);
  return rewritten(text.text(), [&](const Character& c) -> std::optional<std::string> {
    const bool is_plain = is_letter(c.code) || is_digit(c.code) || std::u32string_view(U"_.-~").find(c.code) != kNone;
    if ((c.code < 0x80 && is_plain) || (c.code == '/' && !in_query)) return std::nullopt;
    if (c.code == ' ' && in_query) return "+";
    std::string quoted;
    for (std::size_t at = c.bytes.begin; at < c.bytes.end; ++at) {
      quoted += fmt::format("%{:02X}", static_cast<unsigned char>(text.string()[at]));
    }
    return quoted;
  });
}

Value urlencode(const Value& self, const Arguments& arguments) {
  arguments.bind();
  if (!self.is_list() && !self.is_dict()) return url_quoted(self, false);
  TextBuilder out;
  std::string_view separator;
  for (const Value& pair : self.is_dict() ? pairs(self.dict()) : iterate(self)) {
    const Items both = unpack(pair, 2);
    out.add(std::exchange(separator, "&"));
    out.add(url_quoted(both[0], true));
    out.add("=");
    out.add(url_quoted(both[1], true));
  }
  return out.take();
}

}  // namespace

Value escaped(const Value& value) {
  static constexpr std::u32string_view kSpecial = U"&<>\"'";
  static constexpr std::array<const char*, 5> kEntities = {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"};
  if (value.is_markup()) return value;
  const auto entity = [](const Character& c) -> std::optional<std::string> {
    const std::size_t index = kSpecial.find(c.code);
    if (index == kNone) return std::nullopt;
    return kEntities.at(index);
  };
  return Value(rewritten(to_text(value).text(), entity)).with_markup(true);
}

std::span<const Builtin> markup_filters() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"e", escape<false>},
      {"escape", escape<false>},
      {"forceescape", escape<true>},
      {"safe", safe},
      {"striptags", striptags},
      {"urlencode", urlencode},
      {"xmlattr", xmlattr},
  });
  return kTable;
}

}  // namespace scoria::jinja
