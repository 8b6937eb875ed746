// What may follow `is`.
#include "text/jinja/builtins.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"

namespace scoria::jinja {
namespace {

template <auto holds>
Value is(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return std::invoke(holds, self);
}

template <Operator op>
Value compare(const Value& self, const Arguments& arguments) {
  const auto [other] = arguments.bind("other");
  return apply(op, self, other);
}

bool leaves(const Value& number, const Value& divisor, int remainder) {
  return equal(apply(Operator::modulo, number, divisor), remainder);
}

bool is_defined(const Value& value) {
  return !value.is_undefined();
}
bool is_true(const Value& value) {
  return value.is_bool() && value.truthy();
}
bool is_false(const Value& value) {
  return value.is_bool() && !value.truthy();
}
bool is_plain_integer(const Value& value) {
  return value.is_integer() && !value.is_bool();
}
bool is_even(const Value& value) {
  return leaves(value, 2, 0);
}
bool is_odd(const Value& value) {
  return leaves(value, 2, 1);
}
bool is_lower_case(const Value& value) {
  return call(bind_method(to_text(value), "islower"), {}).truthy();
}
bool is_upper_case(const Value& value) {
  return call(bind_method(to_text(value), "isupper"), {}).truthy();
}

// Jinja's undefined value has the methods of a sequence and of a function, so it passes their tests.
bool is_iterable(const Value& value) {
  return value.is_text() || value.is_list() || value.is_dict() || value.is_undefined();
}
bool is_sequence(const Value& value) {
  return is_iterable(value) && (value.is_sequence() || !value.is_list());
}
bool is_callable(const Value& value) {
  return is_function(value) || value.is_undefined();
}

bool names_filter(const Value& value) {
  return value.is_text() && has_filter(value.string());
}
bool names_test(const Value& value) {
  return value.is_text() && has_test(value.string());
}

Value divisible_by(const Value& self, const Arguments& arguments) {
  const auto [divisor] = arguments.bind("num");
  return leaves(self, divisor, 0);
}

Value same_as(const Value& self, const Arguments& arguments) {
  const auto [other] = arguments.bind("other");
  if (self.is_list() && other.is_list()) return &self.items() == &other.items();
  if (self.is_dict() && other.is_dict()) return &self.dict() == &other.dict();
  return !self.is_undefined() && self.type_name() == other.type_name() && equal(self, other);
}

}  // namespace

std::span<const Builtin> tests() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"boolean", is<&Value::is_bool>},
      {"callable", is<is_callable>},
      {"defined", is<is_defined>},
      {"divisibleby", divisible_by},
      {"escaped", is<&Value::is_markup>},
      {"even", is<is_even>},
      {"false", is<is_false>},
      {"filter", is<names_filter>},
      {"float", is<&Value::is_float>},
      {"in", compare<Operator::in>},
      {"integer", is<is_plain_integer>},
      {"iterable", is<is_iterable>},
      {"lower", is<is_lower_case>},
      {"mapping", is<&Value::is_dict>},
      {"none", is<&Value::is_none>},
      {"number", is<&Value::is_number>},
      {"odd", is<is_odd>},
      {"sameas", same_as},
      {"sequence", is<is_sequence>},
      {"string", is<&Value::is_text>},
      {"test", is<names_test>},
      {"true", is<is_true>},
      {"undefined", is<&Value::is_undefined>},
      {"upper", is<is_upper_case>},

      {"==", compare<Operator::equal>},
      {"eq", compare<Operator::equal>},
      {"equalto", compare<Operator::equal>},
      {"!=", compare<Operator::not_equal>},
      {"ne", compare<Operator::not_equal>},
      {"<", compare<Operator::less>},
      {"lt", compare<Operator::less>},
      {"lessthan", compare<Operator::less>},
      {"<=", compare<Operator::less_equal>},
      {"le", compare<Operator::less_equal>},
      {">", compare<Operator::greater>},
      {"gt", compare<Operator::greater>},
      {"greaterthan", compare<Operator::greater>},
      {">=", compare<Operator::greater_equal>},
      {"ge", compare<Operator::greater_equal>},
  });
  return kTable;
}

}  // namespace scoria::jinja
