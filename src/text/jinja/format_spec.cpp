#include "text/jinja/format_spec.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/text_builder.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kMaxDigits = 2000;  // more than any double has

bool is_among(char type, std::string_view types) {
  return types.find(type) != std::string_view::npos;
}

[[noreturn]] void reject_type(const Value& value, char type) {
  fault("the format {} does not suit {}", in_quotes(std::string{type}), value.type_name());
}

MarkedText aligned(const MarkedText& text, const FormatSpec& spec, char usual) {
  const std::size_t room = spec.width - std::min(spec.width, count_characters(text.text()));
  const char align = spec.align != 0 ? spec.align : usual;
  const std::size_t left = align == '<' ? 0 : (align == '^' ? room / 2 : room);
  return padded(text, left, room - left, spec.fill);
}

std::string integer_digits(std::int64_t number, char type) {
  const auto bits = static_cast<std::uint64_t>(number);
  return fmt::format(fmt::runtime(std::string("{:") + type + "}"), number < 0 ? 0 - bits : bits);
}

// Exact decimal digits come from long division, at about a step each.
void spend_on_digits(double number, std::size_t precision) {
  int exponent = 0;
  std::frexp(number, &exponent);
  spend_steps(precision + (std::isfinite(number) ? static_cast<std::size_t>(std::abs(exponent)) / 3 : 0));
}

// As `g`, but a whole number keeps a ".0", which counts as one of the digits.
std::string general_digits(double magnitude, std::size_t precision) {
  std::string digits = fmt::format("{:.{}g}", magnitude, precision);
  if (digits.find_first_not_of("0123456789") != std::string::npos) return digits;
  if (digits.size() < precision) return digits + ".0";
  return fmt::format("{:.{}e}", magnitude, std::max<std::size_t>(digits.find_last_not_of('0') + 1, 1) - 1);
}

std::string float_digits(double magnitude, const FormatSpec& spec) {
  const std::size_t precision = spec.precision.value_or(6);
  if (precision > kMaxDigits) fault("a format asks for more than {} digits", kMaxDigits);
  spend_on_digits(magnitude, precision);
  if (spec.type == 0) {
    return spec.precision ? general_digits(magnitude, std::max<std::size_t>(precision, 1)) : repr(magnitude).text();
  }
  if (spec.type == '%') return fmt::format("{:.{}f}%", magnitude * 100, precision);
  const std::string format = fmt::format("{{:{}.{}{}}}", spec.alternate ? "#" : "", precision, spec.type);
  return fmt::format(fmt::runtime(format), magnitude);
}

// Puts zeros before the whole part of `digits`, and separators into it. `width` is for a field that zeros fill.
std::string grouped(std::string digits, const FormatSpec& spec, std::size_t width) {
  const bool is_decimal = !is_among(spec.type, "boxX");
  const std::size_t whole =
      is_decimal ? std::min(digits.find_first_not_of("0123456789"), digits.size()) : digits.size();
  const std::size_t group = is_decimal ? 3 : 4;
  std::size_t least = spec.least_digits;
  if (const std::size_t rest = digits.size() - whole; spec.grouping != 0 && whole > 0 && width > rest) {
    least = width - rest - ((width - rest - 1) / (group + 1));
  }
  const std::size_t count = std::max(whole, least);
  spend_bytes(count);
  digits.insert(0, count - whole, '0');
  if (spec.grouping == 0) return digits;
  std::string result;
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0 && (count - i) % group == 0) result += spec.grouping;
    result += digits[i];
  }
  return result + digits.substr(count);
}

MarkedText format_number(const Value& value, FormatSpec spec) {
  if (spec.type == 0 && value.is_integer()) spec.type = 'd';
  if (spec.type == 'n') spec.type = value.is_integer() ? 'd' : 'g';
  const bool as_integer = value.is_integer() && is_among(spec.type, "bdoxX");
  if (!as_integer && spec.type != 0 && !is_among(spec.type, "eEfFgG%")) reject_type(value, spec.type);
  if (as_integer && spec.precision) fault("the format of an integer takes no precision");

  std::string prefix;
  if (std::signbit(value.number()) && !std::isnan(value.number())) {
    prefix = "-";
  } else if (is_among(spec.sign, "+ ")) {
    prefix = spec.sign;
  }
  if (as_integer && spec.alternate && spec.type != 'd') prefix += {'0', spec.type};
  const std::size_t after_prefix = spec.width - std::min(spec.width, prefix.size());
  const std::string digits =
      grouped(as_integer ? integer_digits(value.integer(), spec.type) : float_digits(std::abs(value.number()), spec),
              spec, spec.align == '=' && spec.fill.text() == "0" ? after_prefix : 0);
  if (spec.align != '=') return aligned({prefix + digits, Origin::trusted}, spec, '>');
  spec.width = after_prefix;
  TextBuilder out;
  out.add(prefix);
  out.add(aligned({digits, Origin::trusted}, spec, '>'));
  return out.take();
}

}  // namespace

std::string fixed_digits(double number, std::size_t precision) {
  spend_on_digits(number, precision);
  return fmt::format("{:.{}f}", number, precision);
}

MarkedText format_value(const Value& value, const FormatSpec& spec) {
  // Numbers have no origin, and this one may be a user's.
  if (spec.type == 'c') return aligned({encode_character(value.integer()), Origin::user}, spec, '>');
  if (value.is_number()) return format_number(value, spec);
  if (!value.is_text()) value.reject("a string or a number");
  if (spec.type != 0 && spec.type != 's') reject_type(value, spec.type);
  if (spec.sign != 0 || spec.alternate || spec.grouping != 0 || spec.align == '=') {
    fault("a format for numbers is used on a string");
  }
  return aligned((spec.precision ? slice(value, {}, *spec.precision, {}) : value).text(), spec, '<');
}

}  // namespace scoria::jinja
