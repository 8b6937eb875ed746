// Filters that take their input as one string, number or value.
#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "text/jinja/builtins.hpp"
#include "text/jinja/casing.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/format_spec.hpp"
#include "text/jinja/formatting.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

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
  const Value changed = change_case(string(self, arguments).text(), casing);
  return changed.with_markup(self.is_markup() && casing != Casing::jinja_title);
}

Value trim(const Value& self, const Arguments& arguments) {
  return call(bind_method(to_text(self), "strip"), arguments);
}

Value replace_text(const Value& self, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  return call(bind_method(to_text(self).with_markup(false), "replace"), {{to_text(old), to_text(replacement), count}});
}

Value format(const Value& self, const Arguments& arguments) {
  const bool by_name = !arguments.named.entries().empty();
  if (by_name && !arguments.positional.empty()) fault("`format` takes values by position or by name, not both");
  return percent_format(to_text(self), by_name ? Value(arguments.named) : Value(arguments.positional, ListKind::tuple));
}

// An attribute or a method, but never a key.
Value attr(const Value& self, const Arguments& arguments) {
  const auto [name] = arguments.bind("name");
  return self.is_dict() ? bind_method(self, name.string()) : get_attribute(self, name.string());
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

// What Python's int() and float() read, in the form that from_chars does: no spaces, plus sign or underscores.
std::string bare_number(std::string_view text) {
  spend_bytes(text.size());
  const ByteRange kept = stripped(text, Side::both);
  text = text.substr(kept.begin, kept.end - kept.begin);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto is_digit_at = [&](std::size_t at) { return at < text.size() && std::isxdigit(text[at] & 0x7F) != 0; };
  std::string bare;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_' || !is_digit_at(at - 1) || !is_digit_at(at + 1)) bare += text[at];
  }
  return ascii_lowercase(bare);
}

template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  const char* end = std::to_address(text.end());
  Number number{};
  const std::from_chars_result result = std::from_chars(std::to_address(text.begin()), end, number, base...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return number;
}

// A base of 0 is that of the prefix.
std::optional<std::int64_t> parse_integer(std::string text, std::int64_t base) {
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const int spelled = base_of_prefix(std::string_view(text).substr(sign));
  if (base == 0) base = spelled;
  if (base == spelled && base != 10) text.erase(sign, 2);
  if (base < 2 || base > 36) return std::nullopt;
  return parse_number<std::int64_t>(text, static_cast<int>(base));
}

std::optional<double> as_float(const Value& value) {
  value.require_defined();
  if (value.is_number()) return value.number();
  return value.is_text() ? parse_number<double>(bare_number(value.string())) : std::nullopt;
}

Value to_float(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  if (const auto number = as_float(self)) return *number;
  return fallback.is_undefined() ? 0.0 : fallback;
}

Value to_integer(const Value& self, const Arguments& arguments) {
  const auto [fallback, given_base] = arguments.bind("default", "base");
  if (self.is_integer()) return self.integer();
  if (self.is_text()) {
    if (const auto number = parse_integer(bare_number(self.string()), given_base.integer_or(10))) return *number;
  }
  const std::optional<double> number = as_float(self);
  if (!number || std::isnan(*number) || (self.is_text() && std::isinf(*number))) {
    return fallback.is_undefined() ? 0 : fallback;
  }
  return truncated(*number);
}

Value filesizeformat(const Value& self, const Arguments& arguments) {
  const auto [binary] = arguments.bind("binary");
  const std::optional<double> bytes = as_float(self);
  if (!bytes) self.reject("a number");
  const double base = binary.truthy() ? 1024 : 1000;
  if (*bytes == 1) return {"1 Byte", Origin::trusted};
  if (*bytes < base) return {fmt::format("{} Bytes", truncated(*bytes).integer()), Origin::trusted};
  std::string_view prefixes = binary.truthy() ? "KMGTPEZY" : "kMGTPEZY";
  double unit = base;
  for (; prefixes.size() > 1 && *bytes >= unit * base; prefixes.remove_prefix(1)) unit *= base;
  return {fmt::format("{} {}{}", fixed_digits(*bytes / unit, 1), prefixes.front(), binary.truthy() ? "iB" : "B"),
          Origin::trusted};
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
  if (method == "ceil") return (std::ceil(self.number() * scale) / scale) + 0.0;  // which turns -0.0 into 0.0
  if (method == "floor") return (std::floor(self.number() * scale) / scale) + 0.0;
  if (method != "common") fault("there is no rounding method {}", in_quotes(method));
  if (digits >= 0) {
    if (self.is_integer()) return self.integer();
    // Through decimal digits, since scaling would itself round.
    return parse_number<double>(fixed_digits(self.number(), digits)).value_or(self.number());
  }
  const double unit = std::pow(10.0, -digits);
  const double rounded = std::nearbyint(self.number() / unit) * unit;
  return self.is_integer() ? truncated(rounded) : rounded;
}

}  // namespace

std::span<const Builtin> scalar_filters() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"abs", absolute},
      {"attr", attr},
      {"capitalize", recase<Casing::sentence>},
      {"d", or_default},
      {"default", or_default},
      {"filesizeformat", filesizeformat},
      {"float", to_float},
      {"format", format},
      {"int", to_integer},
      {"lower", recase<Casing::lower>},
      {"replace", replace_text},
      {"round", round_number},
      {"string", string},
      {"title", recase<Casing::jinja_title>},
      {"tojson", tojson},
      {"trim", trim},
      {"upper", recase<Casing::upper>},
  });
  return kTable;
}

}  // namespace scoria::jinja
