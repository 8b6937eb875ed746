#include "text/jinja/operators.hpp"

#include <algorithm>
#include <cmath>

#include "text/jinja/fault.hpp"
#include "text/jinja/formatting.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/markup.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

[[noreturn]] void mismatch(std::string_view verb, const Value& a, const Value& b) {
  a.require_defined();
  b.require_defined();
  fault("cannot {} {} and {}", verb, a.type_name(), b.type_name());
}

void check_overflow(bool overflowed) {
  if (overflowed) fault("an integer does not fit in 64 bits");
}

std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) check_overflow(__builtin_mul_overflow(result, base, &result));
    if (exponent > 1) check_overflow(__builtin_mul_overflow(base, base, &base));
  }
  return result;
}

// It has the divisor's sign.
std::int64_t floor_modulo(std::int64_t a, std::int64_t b) {
  const std::int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double floor_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

std::int64_t integer_arithmetic(Operator op, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  switch (op) {
    case Operator::add: check_overflow(__builtin_add_overflow(a, b, &result)); return result;
    case Operator::subtract: check_overflow(__builtin_sub_overflow(a, b, &result)); return result;
    case Operator::multiply: check_overflow(__builtin_mul_overflow(a, b, &result)); return result;
    case Operator::modulo: return floor_modulo(a, b);
    case Operator::floor_divide:
      if (b == -1) return integer_arithmetic(Operator::subtract, 0, a);
      return floor_modulo(a, b) == a % b ? a / b : (a / b) - 1;
    default: return integer_power(a, b);
  }
}

double float_arithmetic(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    case Operator::modulo: return floor_modulo(a, b);
    case Operator::floor_divide: return std::round((a - floor_modulo(a, b)) / b);
    default: return std::pow(a, b);
  }
}

Value arithmetic(Operator op, const Value& a, const Value& b) {
  if (!a.is_number() || !b.is_number()) mismatch(op == Operator::add ? "add" : "calculate with", a, b);
  const bool divides = op == Operator::divide || op == Operator::floor_divide || op == Operator::modulo;
  const bool inverts = op == Operator::power && b.number() < 0;
  if ((divides && b.number() == 0) || (inverts && a.number() == 0)) fault("division by zero");
  if (a.is_float() || b.is_float() || op == Operator::divide || inverts) {
    return float_arithmetic(op, a.number(), b.number());
  }
  return integer_arithmetic(op, a.integer(), b.integer());
}

Value concatenate(const Value& a, const Value& b) {
  TextBuilder out;
  print(a, out);
  print(b, out);
  return out.take();
}

Value add(const Value& a, const Value& b) {
  if (a.is_text() && b.is_text()) {
    return a.is_markup() || b.is_markup() ? concatenate(escaped(a), escaped(b)).with_markup(true) : concatenate(a, b);
  }
  if (!a.is_sequence() || !b.is_list(a.list_kind())) return arithmetic(Operator::add, a, b);
  check_room((a.items().size() + b.items().size()) * sizeof(Value));
  Items items = iterate(a);
  items.insert(items.end(), b.items().begin(), b.items().end());
  return {std::move(items), a.list_kind()};
}

Value repeat(const Value& sequence, std::int64_t times) {
  if (!sequence.truthy()) return sequence;
  const auto count = std::min(static_cast<std::size_t>(std::max<std::int64_t>(times, 0)), kMaxSteps);
  if (sequence.is_text()) {
    check_text_size(count * sequence.text().size());
    TextBuilder out;
    for (; times > 0; --times) out.add(sequence.text());
    return Value(out.take()).with_markup(sequence.is_markup());
  }
  spend_steps(count * (sequence.items().size() + 1));
  check_room(count * sequence.items().size() * sizeof(Value));
  Items items;
  items.reserve(count * sequence.items().size());
  for (std::size_t i = 0; i < count; ++i) items.insert(items.end(), sequence.items().begin(), sequence.items().end());
  return {std::move(items), sequence.list_kind()};
}

Value multiply(const Value& a, const Value& b) {
  if ((a.is_text() || a.is_sequence()) && b.is_integer()) return repeat(a, b.integer());
  if ((b.is_text() || b.is_sequence()) && a.is_integer()) return repeat(b, a.integer());
  return arithmetic(Operator::multiply, a, b);
}

}  // namespace

Value apply(Operator op, const Value& a, const Value& b) {
  switch (op) {
    case Operator::add: return add(a, b);
    case Operator::multiply: return multiply(a, b);
    case Operator::modulo: return a.is_text() ? percent_format(a, b) : arithmetic(op, a, b);
    case Operator::concatenate: return concatenate(a, b);
    case Operator::equal: return equal(a, b);
    case Operator::not_equal: return !equal(a, b);
    case Operator::less: return less(a, b);
    case Operator::less_equal: return less(a, b) || equal(a, b);
    case Operator::greater: return less(b, a);
    case Operator::greater_equal: return less(b, a) || equal(a, b);
    case Operator::in: return contains(b, a);
    case Operator::not_in: return !contains(b, a);
    default: return arithmetic(op, a, b);
  }
}

Value negate(const Value& value) {
  if (!value.is_integer()) return -value.number();
  return integer_arithmetic(Operator::subtract, 0, value.integer());
}

Value truncated(double number) {
  check_overflow(!(std::abs(number) < 0x1p63));
  return static_cast<std::int64_t>(number);
}

bool less(const Value& a, const Value& b) {
  spend_steps(1);
  if (a.is_integer() && b.is_integer()) return a.integer() < b.integer();
  if (a.is_number() && b.is_number()) return a.number() < b.number();
  if (a.is_text() && b.is_text()) {
    spend_bytes(std::min(a.text().size(), b.text().size()));
    return a.string() < b.string();  // UTF-8 sorts as its code points do
  }
  if (!a.is_sequence() || !b.is_list(a.list_kind())) mismatch("compare", a, b);
  const auto [in_a, in_b] = std::ranges::mismatch(a.items(), b.items(), equal);
  return in_b != b.items().end() && (in_a == a.items().end() || less(*in_a, *in_b));
}

}  // namespace scoria::jinja
