// Python's operators. Integers have 64 bits, and overflow is a Fault.
#pragma once

#include <cstdint>

#include "text/jinja/value.hpp"

namespace scoria::jinja {

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  concatenate,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
};

Value apply(Operator op, const Value& a, const Value& b);
Value negate(const Value& value);
// Towards zero.
Value truncated(double number);
bool less(const Value& a, const Value& b);

}  // namespace scoria::jinja
