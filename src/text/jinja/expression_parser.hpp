#pragma once

#include <optional>
#include <string>

#include "text/jinja/syntax.hpp"
#include "text/jinja/token_stream.hpp"

namespace scoria::jinja {

// Recursive descent with Jinja's precedence, which is not quite Python's: filters and tests bind tighter than any
// binary operator, `~` lies between `+` and `*`, and `**` groups to the left.
class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  using Rule = Expression (ExpressionParser::*)();

  Expression expression();
  // An expression short of `a if b else c`, for where an `if` means something else.
  Expression unconditional();
  // What can be assigned to.
  Expression target();
  // One `element`, or a tuple of them without brackets.
  Expression one_or_tuple(Rule element = &ExpressionParser::expression);
  // `name(...)`, applied to `input`.
  Expression filter(Expression input);

 private:
  using Kind = Expression::Kind;

  Expression conjunction();
  Expression negation();
  Expression comparison();
  Expression arithmetic(int precedence);
  Expression filtered();
  Expression signed_operand();
  Expression postfix(Expression operand);
  Expression subscript(Expression operand);
  Expression test(Expression operand);
  Expression primary();
  Expression bracketed();
  Expression literal();
  Expression argument();

  std::optional<Operator> accept_comparison();
  // Appends `element`s, parted by commas, up to `closing`.
  void read_list(Rule element, std::string_view closing, Expression& parent);
  Expression node(Kind kind, std::string name = {}) const;
  Expression wrap(Kind kind, Expression operand, std::string name = {}) const;
  Expression constant(Value value) const;
  void adopt(Expression& parent, Expression operand) const;

  TokenStream& tokens_;
};

}  // namespace scoria::jinja
