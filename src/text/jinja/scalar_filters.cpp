// Filters that take their input as one string, number or value.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/display.hpp"
#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/formatting.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"

namespace scoria::jinja {
namespace {

Value or_default(const Value& self, const Arguments& arguments) {
  const auto [fallback, also_if_false] = arguments.bind("default_value", "boolean");
  if (!self.is_undefined() && (self.truthy() || !also_if_false.truthy())) return self;
  return fallback.is_undefined() && arguments.positional.empty() ? MarkedText() : fallback;
}

Value string(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return to_text(self);
}

template <Casing casing>
Value recase(const Value& self, const Arguments& arguments) {
  return change_case(string(self, arguments).text(), casing);
}

Value trim(const Value& self, const Arguments& arguments) {
  return call(bind_method(to_text(self), "strip"), arguments);
}

Value replace_text(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  return call(bind_method(to_text(self), "replace"), {{to_text(old), to_text(replacement), count}});
}

Value format(const Value& self, const Arguments& arguments) {
  const bool by_name = !arguments.named.entries().empty();
  if (by_name && !arguments.positional.empty()) fault("`format` takes values by position or by name, not both");
  return percent_format(to_text(self).text(),
                        by_name ? Value(arguments.named) : Value(arguments.positional, ListKind::tuple));
}

Value escape_html(const Value& self, const Arguments& arguments) {
  static constexpr std::string_view kSpecial = "&<>\"'";
  static constexpr std::array<std::string_view, 5> kEntities = {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"};
  const Value input = string(self, arguments);
  const MarkedText& text = input.text();
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = text.text().find_first_of(kSpecial, at)) != std::string::npos; copied = ++at) {
    out.add(text, {copied, at});
    out.add(kEntities[kSpecial.find(text.text()[at])], text.origin({at, at + 1}));
  }
  out.add(text, {copied, text.size()});
  return out.take();
}

// A string as it is, or a number of spaces.
MarkedText indentation(const Value& width) {
  return width.is_text() ? part(width.text(), {0, width.text().size()})
                         : apply(Operator::multiply, Value(" ", Origin::trusted), width.integer()).text();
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
  return out.take();
}

Value tojson(const Value& self, const Arguments& arguments) {
  const auto [ensure_ascii, width, separators, sort_keys] =
      arguments.bind("ensure_ascii", "indent", "separators", "sort_keys");
  JsonStyle style{.ensure_ascii = ensure_ascii.truthy(), .sort_keys = sort_keys.truthy()};
  if (!width.is_absent()) {
    style.indent = indentation(width);
    style.item_separator = {",", Origin::trusted};
  }
  if (!separators.is_absent()) {
    if (separators.items().size() != 2) fault("`separators` must be two strings");
    spend_bytes(separators.items()[0].text().size() + separators.items()[1].text().size());
    style.item_separator = separators.items()[0].text();
    style.key_separator = separators.items()[1].text();
  }
  return to_json(self, style);
}

template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  spend_bytes(text.size());
  const ByteRange kept = stripped(text, Side::both);
  const char* begin = text.data() + kept.begin;
  const char* end = text.data() + kept.end;
  if (begin != end && *begin == '+') ++begin;
  Number number{};
  const std::from_chars_result result = std::from_chars(begin, end, number, base...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

std::optional<double> as_float(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.number();
  return value.is_text() ? parse_number<double>(value.string()) : std::nullopt;
}

Value to_float(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  if (const auto number = as_float(self)) return *number;
  return fallback.is_undefined() ? 0.0 : fallback;
}

Value to_integer(const Value& self, const Arguments& arguments) {
  const auto [fallback, given_base] = arguments.bind("default", "base");
  if (self.is_integer()) return self.integer();
  const std::int64_t base = given_base.integer_or(10);
  if (self.is_text() && base >= 2 && base <= 36) {
    if (const auto number = parse_number<std::int64_t>(self.string(), static_cast<int>(base))) return *number;
  }
  const std::optional<double> number = as_float(self);
  if (!number || std::isnan(*number)) return fallback.is_undefined() ? 0 : fallback;
  if (std::abs(*number) >= 0x1p63) fault("an integer does not fit in 64 bits");
  return static_cast<std::int64_t>(*number);
}

Value absolute(const Value& self, const Arguments& arguments) {
  arguments.bind();
  if (!self.is_integer()) return std::abs(self.number());
  return self.integer() < 0 ? negate(self) : self.integer();
}

Value round_number(const Value& self, const Arguments& arguments) {
  const auto [precision, given_method] = arguments.bind("precision", "method");
  const auto digits = static_cast<int>(std::clamp<std::int64_t>(precision.integer_or(0), -300, 300));
  const std::string_view method = given_method.optional_string().value_or("common");
  const double scale = std::pow(10.0, digits);
  if (method == "ceil") return std::ceil(self.number() * scale) / scale;
  if (method == "floor") return std::floor(self.number() * scale) / scale;
  if (method != "common") fault("there is no rounding method {}", in_quotes(method));
  if (digits >= 0) {
    if (self.is_integer()) return self.integer();
    // Through decimal digits, since scaling would itself round.
    return parse_number<double>(fmt::format("{:.{}f}", self.number(), digits)).value_or(self.number());
  }
  const double unit = std::pow(10.0, -digits);
  const double rounded = std::nearbyint(self.number() / unit) * unit;
  return self.is_integer() ? to_integer(rounded, {}) : rounded;
}

}  // namespace

std::span<const Builtin> scalar_filters() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"abs", absolute},
      {"capitalize", recase<Casing::sentence>},
      {"d", or_default},
      {"default", or_default},
      {"e", escape_html},
      {"escape", escape_html},
      {"float", to_float},
      {"format", format},
      {"indent", indent},
      {"int", to_integer},
      {"lower", recase<Casing::lower>},
      {"replace", replace_text},
      {"round", round_number},
      {"safe", string},
      {"string", string},
      {"title", recase<Casing::jinja_title>},
      {"tojson", tojson},
      {"trim", trim},
      {"upper", recase<Casing::upper>},
  });
  return kTable;
}

}  // namespace scoria::jinja
