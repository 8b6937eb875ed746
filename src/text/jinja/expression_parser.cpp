#include "text/jinja/expression_parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/display.hpp"
#include "text/jinja/characters.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"

namespace scoria::jinja {
namespace {

struct OperatorSpelling {
  std::string_view word;
  Operator op;
  int precedence;
};

constexpr int kComparison = 0;
constexpr auto kOperators = std::to_array<OperatorSpelling>({
    {"==", Operator::equal, kComparison},
    {"!=", Operator::not_equal, kComparison},
    {"<", Operator::less, kComparison},
    {"<=", Operator::less_equal, kComparison},
    {">", Operator::greater, kComparison},
    {">=", Operator::greater_equal, kComparison},
    {"in", Operator::in, kComparison},
    {"+", Operator::add, 1},
    {"-", Operator::subtract, 1},
    {"~", Operator::concatenate, 2},
    {"*", Operator::multiply, 3},
    {"/", Operator::divide, 3},
    {"//", Operator::floor_divide, 3},
    {"%", Operator::modulo, 3},
    {"**", Operator::power, 4},
});

const OperatorSpelling* operator_at(const TokenStream& tokens) {
  const auto* found = std::ranges::find_if(kOperators, [&](const auto& row) { return tokens.at(row.word); });
  return found == kOperators.end() ? nullptr : found;
}

std::optional<Value> named_constant(std::string_view name) {
  if (name == "true" || name == "True") return true;
  if (name == "false" || name == "False") return false;
  if (name == "none" || name == "None") return Value::none();
  return std::nullopt;
}

template <typename Number, typename... Base>
Number read_number(TokenStream& tokens, Base... base) {
  const std::string& text = tokens.peek().text;
  const char* last = text.data() + text.size();
  Number number{};
  const auto [end, error] = std::from_chars(text.data() + (base_of_prefix(text) == 10 ? 0 : 2), last, number, base...);
  if (error != std::errc() || end != last) {
    tokens.fail(fmt::format("the number {} is malformed or out of range", in_quotes(text, 40)));
  }
  tokens.next();
  return number;
}

bool at_end_of_tuple(const TokenStream& tokens) {
  return tokens.at(Token::Kind::print_end) || tokens.at(Token::Kind::block_end) || tokens.at(")") || tokens.at("in");
}

// As in `x is divisibleby 3`.
bool at_bare_argument(const TokenStream& tokens) {
  if (tokens.at(Token::Kind::name)) return !tokens.at("else") && !tokens.at("or") && !tokens.at("and");
  return tokens.at(Token::Kind::string) || tokens.at(Token::Kind::integer) || tokens.at(Token::Kind::floating) ||
         tokens.at("[") || tokens.at("{");
}

}  // namespace

Expression ExpressionParser::expression() {
  const TokenStream::Level level(tokens_);
  Expression result = unconditional();
  while (tokens_.accept("if")) {
    result = wrap(Kind::conditional, std::move(result));
    adopt(result, unconditional());
    adopt(result, tokens_.accept("else") ? expression() : constant({}));
  }
  return result;
}

Expression ExpressionParser::unconditional() {
  Expression result = conjunction();
  while (tokens_.accept("or")) {
    result = wrap(Kind::logical_or, std::move(result));
    adopt(result, conjunction());
  }
  return result;
}

Expression ExpressionParser::target() {
  const TokenStream::Level level(tokens_);
  if (tokens_.accept("(")) {
    Expression inner = one_or_tuple(&ExpressionParser::target);
    tokens_.expect(")");
    return inner;
  }
  if (named_constant(tokens_.peek().text)) tokens_.reject("a variable");
  Expression variable = node(Kind::variable, tokens_.expect(Token::Kind::name, "a variable"));
  if (!tokens_.accept(".")) return variable;
  return wrap(Kind::attribute, std::move(variable), tokens_.expect(Token::Kind::name, "an attribute"));
}

Expression ExpressionParser::one_or_tuple(Rule element) {
  Expression result = (this->*element)();
  if (!tokens_.at(",")) return result;
  result = wrap(Kind::tuple, std::move(result));
  while (tokens_.accept(",") && !at_end_of_tuple(tokens_)) adopt(result, (this->*element)());
  return result;
}

Expression ExpressionParser::filter(Expression input) {
  Expression result = wrap(Kind::filter, std::move(input), tokens_.expect(Token::Kind::name, "a filter"));
  if (tokens_.accept("(")) read_list(&ExpressionParser::argument, ")", result);
  return result;
}

Expression ExpressionParser::conjunction() {
  Expression result = negation();
  while (tokens_.accept("and")) {
    result = wrap(Kind::logical_and, std::move(result));
    adopt(result, negation());
  }
  return result;
}

Expression ExpressionParser::negation() {
  if (!tokens_.accept("not")) return comparison();
  const TokenStream::Level level(tokens_);
  return wrap(Kind::logical_not, negation());
}

std::optional<Operator> ExpressionParser::accept_comparison() {
  if (tokens_.at("in", 1) && tokens_.accept("not")) {
    tokens_.next();
    return Operator::not_in;
  }
  const OperatorSpelling* spelling = operator_at(tokens_);
  if (spelling == nullptr) return std::nullopt;
  tokens_.next();
  return spelling->op;
}

Expression ExpressionParser::comparison() {
  Expression result = arithmetic(kComparison + 1);
  std::optional<Operator> op = accept_comparison();
  if (op) result = wrap(Kind::comparison, std::move(result));
  for (; op; op = accept_comparison()) {
    result.operators.push_back(*op);
    adopt(result, arithmetic(kComparison + 1));
  }
  return result;
}

// Takes operators of at least this precedence.
Expression ExpressionParser::arithmetic(int precedence) {
  Expression result = filtered();
  for (const auto* op = operator_at(tokens_); op != nullptr && op->precedence >= precedence;
       op = operator_at(tokens_)) {
    result = wrap(Kind::binary, std::move(result));
    result.operators = {op->op};
    tokens_.next();
    adopt(result, arithmetic(op->precedence + 1));
  }
  return result;
}

Expression ExpressionParser::filtered() {
  Expression result = signed_operand();
  while (true) {
    if (tokens_.accept("|")) {
      result = filter(std::move(result));
    } else if (tokens_.accept("is")) {
      result = test(std::move(result));
    } else if (tokens_.accept("(")) {
      result = wrap(Kind::call, std::move(result));
      read_list(&ExpressionParser::argument, ")", result);
    } else {
      return result;
    }
  }
}

Expression ExpressionParser::signed_operand() {
  if (!tokens_.at("-") && !tokens_.at("+")) return postfix(primary());
  const TokenStream::Level level(tokens_);
  const bool is_plus = tokens_.next().text == "+";
  Expression result = wrap(Kind::negative, signed_operand());
  return is_plus ? wrap(Kind::negative, std::move(result)) : std::move(result);  // +a is -(-a): both need a number
}

Expression ExpressionParser::postfix(Expression operand) {
  while (true) {
    if (tokens_.accept("[")) {
      operand = subscript(std::move(operand));
    } else if (tokens_.accept("(")) {
      operand = wrap(Kind::call, std::move(operand));
      read_list(&ExpressionParser::argument, ")", operand);
    } else if (!tokens_.accept(".")) {
      return operand;
    } else if (tokens_.at(Token::Kind::integer)) {
      operand = wrap(Kind::item, std::move(operand));
      adopt(operand, literal());
    } else {
      operand = wrap(Kind::attribute, std::move(operand), tokens_.expect(Token::Kind::name, "an attribute"));
    }
  }
}

Expression ExpressionParser::subscript(Expression operand) {
  const auto bound = [&] { return tokens_.at(":") || tokens_.at("]") ? constant({}) : expression(); };
  Expression result = wrap(Kind::item, std::move(operand));
  adopt(result, tokens_.at(":") ? constant({}) : one_or_tuple());
  if (tokens_.accept(":")) {
    result.kind = Kind::slice;
    adopt(result, bound());
    adopt(result, tokens_.accept(":") ? bound() : constant({}));
  }
  tokens_.expect("]");
  return result;
}

Expression ExpressionParser::test(Expression operand) {
  const bool negated = tokens_.accept("not");
  Expression result = wrap(Kind::test, std::move(operand), tokens_.expect(Token::Kind::name, "a test"));
  if (tokens_.accept("(")) {
    read_list(&ExpressionParser::argument, ")", result);
  } else if (at_bare_argument(tokens_)) {
    adopt(result, postfix(primary()));
  }
  return negated ? wrap(Kind::logical_not, std::move(result)) : std::move(result);
}

Expression ExpressionParser::primary() {
  if (tokens_.at(Token::Kind::symbol)) return bracketed();
  if (!tokens_.at(Token::Kind::name)) return literal();
  const std::string& name = tokens_.next().text;
  const std::optional<Value> value = named_constant(name);
  return value ? constant(*value) : node(Kind::variable, name);
}

Expression ExpressionParser::bracketed() {
  Expression result = node(Kind::tuple);
  if (tokens_.accept("(")) {
    if (!tokens_.at(")")) result = one_or_tuple();
    tokens_.expect(")");
  } else if (tokens_.accept("[")) {
    result.kind = Kind::list;
    read_list(&ExpressionParser::expression, "]", result);
  } else if (tokens_.accept("{")) {
    result.kind = Kind::dict;
    while (!tokens_.accept("}")) {
      adopt(result, expression());
      tokens_.expect(":");
      adopt(result, expression());
      if (!tokens_.at("}")) tokens_.expect(",");
    }
  } else {
    tokens_.reject("an expression");
  }
  return result;
}

Expression ExpressionParser::literal() {
  if (tokens_.at(Token::Kind::integer))
    return constant(read_number<std::int64_t>(tokens_, base_of_prefix(tokens_.peek().text)));
  if (tokens_.at(Token::Kind::floating)) return constant(read_number<double>(tokens_));
  std::string text = tokens_.expect(Token::Kind::string, "an expression");
  while (tokens_.at(Token::Kind::string)) text += tokens_.next().text;
  return constant({text, Origin::trusted});
}

Expression ExpressionParser::argument() {
  Expression result = node(Kind::keyword);
  if (tokens_.accept("*")) {
    result.kind = Kind::spread_list;
  } else if (tokens_.accept("**")) {
    result.kind = Kind::spread_dict;
  } else if (tokens_.at(Token::Kind::name) && tokens_.at("=", 1)) {
    result.name = tokens_.next().text;
    tokens_.next();
  } else {
    return expression();
  }
  adopt(result, expression());
  return result;
}

void ExpressionParser::read_list(Rule element, std::string_view closing, Expression& parent) {
  while (!tokens_.accept(closing)) {
    adopt(parent, (this->*element)());
    if (!tokens_.at(closing) && !tokens_.accept(",")) tokens_.reject(fmt::format("a comma or '{}'", closing));
  }
}

Expression ExpressionParser::node(Kind kind, std::string name) const {
  return {.kind = kind, .line = tokens_.line(), .name = std::move(name)};
}

Expression ExpressionParser::wrap(Kind kind, Expression operand, std::string name) const {
  Expression parent = node(kind, std::move(name));
  adopt(parent, std::move(operand));
  return parent;
}

Expression ExpressionParser::constant(Value value) const {
  return {.line = tokens_.line(), .constant = std::move(value)};
}

void ExpressionParser::adopt(Expression& parent, Expression operand) const {
  parent.height = std::max(parent.height, operand.height + 1);
  if (parent.height > kMaxExpressionHeight) {
    tokens_.fail(fmt::format("an expression chains more than {} operations", kMaxExpressionHeight));
  }
  parent.operands.push_back(std::move(operand));
}

}  // namespace scoria::jinja
