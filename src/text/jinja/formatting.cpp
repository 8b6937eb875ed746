#include "text/jinja/formatting.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

// What follows a %.
struct Conversion {
  std::optional<std::string_view> key;
  bool align_left = false;
  bool pad_with_zeros = false;
  std::size_t width = 0;
  std::optional<std::size_t> precision;
  char type = 0;
};

// The `take` functions drop what they read from the front of `rest`.
bool take(std::string_view& rest, char wanted) {
  if (!rest.starts_with(wanted)) return false;
  rest.remove_prefix(1);
  return true;
}

std::string_view take_until(std::string_view& rest, char closing) {
  const std::size_t end = rest.find(closing);
  if (end == std::string_view::npos) fault("a format lacks its '{}'", closing);
  const std::string_view inside = rest.substr(0, end);
  rest.remove_prefix(end + 1);
  return inside;
}

std::size_t take_number(std::string_view& rest) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error == std::errc::result_out_of_range || number > kMaxTextBytes) fault("a number in a format is too large");
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return number;
}

Conversion take_conversion(std::string_view& rest) {
  Conversion conversion;
  if (take(rest, '(')) conversion.key = take_until(rest, ')');
  conversion.align_left = take(rest, '-');
  conversion.pad_with_zeros = take(rest, '0') && !conversion.align_left;
  conversion.width = take_number(rest);
  if (take(rest, '.')) conversion.precision = take_number(rest);
  if (rest.empty()) fault("a format ends inside a conversion");
  conversion.type = rest.front();
  rest.remove_prefix(1);
  return conversion;
}

Value convert(const Value& value, const Conversion& conversion) {
  if (conversion.type == 's' || conversion.type == 'r') {
    const Value text = conversion.type == 's' ? to_text(value) : Value(repr(value));
    return conversion.precision ? slice(text, {}, *conversion.precision, {}) : text;
  }
  const std::size_t width = conversion.pad_with_zeros ? std::max<std::size_t>(conversion.width, 1) : 1;
  if (conversion.type == 'f') {
    return {fmt::format("{:0{}.{}f}", value.number(), width, conversion.precision.value_or(6)), Origin::trusted};
  }
  if ((conversion.type != 'd' && conversion.type != 'i') || conversion.precision) {
    fault("the conversion {} is not supported in this form", in_quotes(std::string{'%', conversion.type}));
  }
  if (value.is_float()) return {fmt::format("{:0{}.0f}", std::trunc(value.number()) + 0.0, width), Origin::trusted};
  return {fmt::format("{:0{}}", value.integer(), width), Origin::trusted};
}

void write_padded(const Value& text, const Conversion& conversion, TextBuilder& out) {
  const std::size_t padding = conversion.width - std::min(conversion.width, length(text));
  if (!conversion.align_left) out.add_spaces(padding);
  out.add(text.text());
  if (conversion.align_left) out.add_spaces(padding);
}

const Value& by_position(const Items& values, std::size_t index) {
  if (index >= values.size()) fault("a format has too few values");
  return values[index];
}

const Value& by_name(const Dict& values, std::string_view name) {
  const Value* value = values.find(name);
  if (value == nullptr) fault("a format has no value for {}", in_quotes(name));
  return *value;
}

// Copies the pattern up to the first of `marks` in `rest`, and drops that much from `rest`. False at the end.
bool copy_to_mark(const MarkedText& pattern, std::string_view marks, std::string_view& rest, TextBuilder& out) {
  const std::size_t begin = pattern.size() - rest.size();
  rest.remove_prefix(std::min(rest.find_first_of(marks), rest.size()));
  out.add(pattern, {begin, pattern.size() - rest.size()});
  return !rest.empty();
}

// Copies one of a doubled mark, if `rest` starts with that.
bool copy_doubled_mark(const MarkedText& pattern, std::string_view& rest, TextBuilder& out) {
  if (rest.size() < 2 || rest[0] != rest[1]) return false;
  const std::size_t begin = pattern.size() - rest.size();
  out.add(pattern, {begin, begin + 1});
  rest.remove_prefix(2);
  return true;
}

}  // namespace

MarkedText percent_format(const MarkedText& pattern, const Value& values) {
  spend_bytes(pattern.size());
  const Items positional = values.is_list(ListKind::tuple) ? iterate(values) : Items{values};
  std::size_t used = 0;
  TextBuilder out;
  for (std::string_view rest = pattern.text(); copy_to_mark(pattern, "%", rest, out);) {
    if (copy_doubled_mark(pattern, rest, out)) continue;
    rest.remove_prefix(1);
    const Conversion conversion = take_conversion(rest);
    const Value& value = conversion.key ? by_name(values.dict(), *conversion.key) : by_position(positional, used++);
    write_padded(convert(value, conversion), conversion, out);
  }
  if (used < positional.size() && !values.is_dict()) fault("a format has too many values");
  return out.take();
}

MarkedText brace_format(const MarkedText& pattern, const Arguments& arguments) {
  spend_bytes(pattern.size());
  std::size_t next = 0;
  TextBuilder out;
  for (std::string_view rest = pattern.text(); copy_to_mark(pattern, "{}", rest, out);) {
    if (copy_doubled_mark(pattern, rest, out)) continue;
    if (!take(rest, '{')) fault("a format has a single '}}'");
    std::string_view field = take_until(rest, '}');
    if (field.find_first_of(":!.[") != std::string_view::npos) fault("the field {} is not supported", in_quotes(field));
    if (field.find_first_not_of("0123456789") != std::string_view::npos) {
      print(by_name(arguments.named, field), out);
    } else {
      print(by_position(arguments.positional, field.empty() ? next++ : take_number(field)), out);
    }
  }
  return out.take();
}

}  // namespace scoria::jinja
