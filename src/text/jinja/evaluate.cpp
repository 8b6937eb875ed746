#include <span>
#include <utility>

#include "base/display.hpp"
#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/interpreter.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

using Kind = Expression::Kind;

Dict dict_from(const Items& keys_and_values) {
  Dict dict;
  for (std::size_t i = 0; i < keys_and_values.size(); i += 2) dict.set(keys_and_values[i], keys_and_values[i + 1]);
  return dict;
}

// The expressions that need all their operands, and nothing else.
Value combine(const Expression& expression, Items operands) {
  switch (expression.kind) {
    case Kind::list: return operands;
    case Kind::tuple: return {std::move(operands), ListKind::tuple};
    case Kind::dict: return dict_from(operands);
    case Kind::attribute: return get_attribute(operands[0], expression.name);
    case Kind::item: return get_item(operands[0], operands[1]);
    case Kind::slice: return slice(operands[0], operands[1], operands[2], operands[3]);
    case Kind::negative: return negate(operands[0]);
    case Kind::logical_not: return !operands[0].truthy();
    case Kind::binary: return apply(expression.operators[0], operands[0], operands[1]);
    default: return operands[0];  // an argument that is named or spread
  }
}

void add_named(const Value& name, const Value& value, Arguments& arguments) {
  if (arguments.named.find(name.string()) != nullptr) fault("the argument {} is given twice", in_quotes(name.string()));
  arguments.named.set(name, value);
}

void add_argument(const Expression& argument, Value value, Arguments& arguments) {
  if (argument.kind == Kind::keyword) {
    add_named({argument.name, Origin::trusted}, value, arguments);
  } else if (argument.kind == Kind::spread_list) {
    for (Value& item : iterate(value)) arguments.positional.push_back(std::move(item));
  } else if (argument.kind == Kind::spread_dict) {
    for (const auto& [name, item] : value.dict().entries()) add_named(name, item, arguments);
  } else {
    arguments.positional.push_back(std::move(value));
  }
}

}  // namespace

Value Interpreter::evaluate(const Expression& expression, const Scope& scope) {
  const int outer_line = enter(expression.line);
  Value value = compute(expression, scope);
  leave(outer_line);
  return value;
}

Value Interpreter::compute(const Expression& expression, const Scope& scope) {
  switch (expression.kind) {
    case Kind::constant: return expression.constant;
    case Kind::variable: return scope.get(expression.name);
    case Kind::block_text: return scope.get(kBlockTextVariable);
    case Kind::logical_and:
    case Kind::logical_or:
    case Kind::conditional: return decide(expression, scope);
    case Kind::comparison: return compare(expression, scope);
    case Kind::call:
    case Kind::filter:
    case Kind::test: return invoke(expression, scope);
    default: return combine(expression, evaluate_operands(expression, scope));
  }
}

Value Interpreter::decide(const Expression& expression, const Scope& scope) {
  const auto operand = [&](std::size_t i) { return evaluate(expression.operands[i], scope); };
  if (expression.kind == Kind::conditional) return operand(operand(1).truthy() ? 0 : 2);
  Value first = operand(0);
  if (first.truthy() == (expression.kind == Kind::logical_or)) return first;
  return operand(1);
}

Value Interpreter::compare(const Expression& expression, const Scope& scope) {
  Value left = evaluate(expression.operands.front(), scope);
  for (std::size_t i = 0; i < expression.operators.size(); ++i) {
    Value right = evaluate(expression.operands[i + 1], scope);
    if (!apply(expression.operators[i], left, right).truthy()) return false;
    left = std::move(right);
  }
  return true;
}

Value Interpreter::invoke(const Expression& expression, const Scope& scope) {
  const Value subject = evaluate(expression.operands.front(), scope);
  const Arguments arguments = evaluate_arguments(expression, scope);
  if (expression.kind == Kind::filter) return apply_filter(expression.name, subject, arguments);
  if (expression.kind == Kind::test) return apply_test(expression.name, subject, arguments);
  return call(subject, arguments);
}

Items Interpreter::evaluate_operands(const Expression& expression, const Scope& scope) {
  Items values;
  values.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) values.push_back(evaluate(operand, scope));
  return values;
}

Arguments Interpreter::evaluate_arguments(const Expression& call, const Scope& scope) {
  Arguments arguments;
  for (const Expression& argument : std::span(call.operands).subspan(1)) {
    add_argument(argument, evaluate(argument, scope), arguments);
    if (arguments.positional.size() > kMaxArguments) fault("a call has more than {} arguments", kMaxArguments);
  }
  return arguments;
}

}  // namespace scoria::jinja
