#include "text/jinja/formatting.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/format_spec.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/markup.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// The `take` functions drop what they read from the front of `rest`. This one gives 0 if none of `wanted` is there.
char take_any(std::string_view& rest, std::string_view wanted) {
  if (rest.empty() || wanted.find(rest.front()) == kNone) return 0;
  return std::exchange(rest, rest.substr(1)).front();
}

bool take(std::string_view& rest, char wanted) {
  return take_any(rest, {&wanted, 1}) != 0;
}

std::string_view take_up_to(std::string_view& rest, std::string_view marks) {
  const std::size_t end = std::min(rest.find_first_of(marks), rest.size());
  return std::exchange(rest, rest.substr(end)).substr(0, end);
}

std::string_view take_closed(std::string_view& rest, char closing) {
  const std::string_view inside = take_up_to(rest, {&closing, 1});
  if (!take(rest, closing)) fault("a format lacks its '{}'", closing);
  return inside;
}

std::size_t take_number(std::string_view& rest) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  if (error == std::errc::result_out_of_range || number > kMaxTextBytes) fault("a number in a format is too large");
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return number;
}

bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == kNone;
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

// str(), repr() or ascii().
Value converted(const Value& value, char conversion) {
  if (conversion == 's') return to_text(value);
  return conversion == 'r' ? repr(value) : ascii_repr(value);
}

// Copies the pattern to the next of `marks` that is not doubled, and drops that much from `rest`. False at the end.
bool copy_to_mark(const MarkedText& pattern, std::string_view marks, std::string_view& rest, TextBuilder& out) {
  while (true) {
    const std::size_t begin = pattern.size() - rest.size();
    const std::size_t end = begin + take_up_to(rest, marks).size();
    const bool doubled = rest.size() >= 2 && rest[0] == rest[1];
    out.add(pattern, {begin, doubled ? end + 1 : end});
    if (!doubled) return !rest.empty();
    rest.remove_prefix(2);
  }
}

class PercentFormatter {
 public:
  PercentFormatter(const Value& pattern, const Value& values)
      : pattern_(pattern),
        values_(values),
        positional_(values.is_list(ListKind::tuple) ? iterate(values) : Items{values}),
        rest_(pattern.string()) {}

  MarkedText run() {
    TextBuilder out;
    while (copy_to_mark(pattern_.text(), "%", rest_, out)) {
      rest_.remove_prefix(1);
      const Value* named = take(rest_, '(') ? &by_name(values_.dict(), take_closed(rest_, ')')) : nullptr;
      const FormatSpec spec = take_spec();
      out.add(convert(named != nullptr ? *named : next_value(), spec));
    }
    // What can be subscripted may serve as a mapping, and need not be used.
    const bool may_be_unused = values_.is_dict() || values_.is_list(ListKind::list) || values_.is_undefined();
    if (used_ < positional_.size() && !may_be_unused) fault("a format has too many values");
    return out.take();
  }

 private:
  const Value& next_value() { return by_position(positional_, used_++); }

  std::int64_t take_count() {
    if (!take(rest_, '*')) return static_cast<std::int64_t>(take_number(rest_));
    constexpr auto kLargest = static_cast<std::int64_t>(kMaxTextBytes);
    return std::clamp(next_value().integer(), -kLargest - 1, kLargest + 1);
  }

  FormatSpec take_spec() {
    std::string flags;
    while (const char flag = take_any(rest_, "-+ #0")) flags += flag;
    const auto has = [&](char flag) { return flags.find(flag) != kNone; };
    const std::int64_t width = take_count();
    FormatSpec spec{.align = has('-') || width < 0 ? '<' : '>', .width = static_cast<std::size_t>(std::abs(width))};
    if (take(rest_, '.')) spec.precision = static_cast<std::size_t>(std::max<std::int64_t>(take_count(), 0));
    spec.type = take_any(rest_, "sracdiuoxXeEfFgG");
    if (spec.type == 0) fault("a format has an unknown or unfinished conversion");
    if (std::string_view("srac").find(spec.type) != kNone) return spec;
    spec.sign = has('+') ? '+' : (has(' ') ? ' ' : '-');
    spec.alternate = has('#');
    if (has('0') && spec.align == '>') {
      spec.fill = {"0", Origin::trusted};
      spec.align = '=';
    }
    return spec;
  }

  MarkedText convert(const Value& value, FormatSpec spec) const {
    const auto is_among = [&](std::string_view types) { return types.find(spec.type) != kNone; };
    if (spec.type == 'c' && value.is_text() && length(value) == 1) spec.type = 's';
    if (is_among("sra")) {
      const Value text = converted(value, std::exchange(spec.type, 's'));
      return format_value(pattern_.is_markup() ? escaped(text) : text, spec);
    }
    if (!value.is_number()) value.reject("a number");
    if (is_among("diuoxX")) spec.least_digits = std::exchange(spec.precision, std::nullopt).value_or(0);
    if (!is_among("diu")) return format_value(value, spec);
    spec.type = 'd';
    return format_value(value.is_float() ? truncated(value.number()) : value, spec);
  }

  const Value& pattern_;
  const Value& values_;
  Items positional_;
  std::size_t used_ = 0;
  std::string_view rest_;
};

// [[fill]align][sign][#][0][width][grouping][.precision][type]
FormatSpec read_spec(const MarkedText& text, bool for_number) {
  FormatSpec spec;
  std::string_view rest = text.text();
  const ByteRange first = rest.empty() ? ByteRange{} : character_at(rest, 0).bytes;
  const bool has_fill = rest.size() > first.end && std::string_view("<>^=").find(rest[first.end]) != kNone;
  if (has_fill) {
    spec.fill = part(text, first);
    rest.remove_prefix(first.end);
  }
  spec.align = take_any(rest, "<>^=");
  spec.sign = take_any(rest, "+- ");
  spec.alternate = take(rest, '#');
  if (!has_fill && take(rest, '0')) {
    spec.fill = {"0", Origin::trusted};
    if (spec.align == 0 && for_number) spec.align = '=';
  }
  spec.width = take_number(rest);
  spec.grouping = take_any(rest, ",_");
  if (take(rest, '.')) spec.precision = take_number(rest);
  spec.type = take_any(rest, "bcdeEfFgGnosxX%");
  if (!rest.empty()) fault("the format {} cannot be read", in_quotes(text.text()));
  return spec;
}

class BraceFormatter {
 public:
  BraceFormatter(const Arguments& arguments, bool escapes) : arguments_(arguments), escapes_(escapes) {}

  // A field's format may hold fields, but theirs may not.
  MarkedText run(const MarkedText& pattern, int depth = 0) {
    TextBuilder out;
    for (std::string_view rest = pattern.text(); copy_to_mark(pattern, "{}", rest, out);) {
      if (!take(rest, '{')) fault("a format has a single '}}'");
      if (depth > 1) fault("the fields of a format nest too deep");
      const Value value = take_value(rest);
      const std::size_t begin = pattern.size() - rest.size();
      const MarkedText spec = run(part(pattern, {begin, begin + take_spec(rest)}), depth + 1);
      const Value text = spec.empty() ? to_text(value) : format_value(value, read_spec(spec, value.is_number()));
      out.add((escapes_ ? escaped(text) : text).text());
    }
    return out.take();
  }

 private:
  // Reads "name.attribute[key]!r", and the colon after it.
  Value take_value(std::string_view& rest) {
    Value value = argument(take_up_to(rest, ".[!:}"));
    while (const char step = take_any(rest, ".[")) {
      if (step == '.') {
        value = get_attribute(value, take_up_to(rest, ".[!:}"));
      } else {
        std::string_view key = take_closed(rest, ']');
        value = get_item(value, is_number(key) ? Value(take_number(key)) : Value(key, Origin::trusted));
      }
    }
    if (take(rest, '!')) {
      const char conversion = take_any(rest, "sra");
      if (conversion == 0) fault("a format has an unknown conversion");
      value = converted(value, conversion);
    }
    if (!take(rest, ':') && !rest.starts_with('}')) fault("a format lacks its '}}'");
    return value;
  }

  const Value& argument(std::string_view name) {
    if (!is_number(name)) return by_name(arguments_.named, name);
    if (std::exchange(counts_, name.empty()).value_or(name.empty()) != name.empty()) {
      fault("a format mixes numbered and unnumbered fields");
    }
    return by_position(arguments_.positional, name.empty() ? next_++ : take_number(name));
  }

  // Reads past the field's closing brace, and gives the number of bytes before that.
  static std::size_t take_spec(std::string_view& rest) {
    int open = 1;
    for (std::size_t at = 0; at < rest.size(); ++at) {
      if (rest[at] == '{') ++open;
      if (rest[at] != '}' || --open > 0) continue;
      rest.remove_prefix(at + 1);
      return at;
    }
    fault("a format lacks its '}}'");
  }

  const Arguments& arguments_;
  bool escapes_;
  std::optional<bool> counts_;  // whether fields take the values in turn
  std::size_t next_ = 0;
};

}  // namespace

Value percent_format(const Value& pattern, const Value& values) {
  spend_bytes(pattern.text().size());
  return Value(PercentFormatter(pattern, values).run()).with_markup(pattern.is_markup());
}

Value brace_format(const Value& pattern, const Arguments& arguments) {
  spend_bytes(pattern.text().size());
  return Value(BraceFormatter(arguments, pattern.is_markup()).run(pattern.text())).with_markup(pattern.is_markup());
}

}  // namespace scoria::jinja
