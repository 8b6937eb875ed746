// Walks the syntax tree: statements in execute.cpp, expressions in evaluate.cpp.
#pragma once

#include "text/jinja/arguments.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/scope.hpp"
#include "text/jinja/syntax.hpp"
#include "text/jinja/text_builder.hpp"

namespace scoria::jinja {

// Serves one rendering. A Fault ends that, and leaves line() at the place where it arose.
class Interpreter {
 public:
  MarkedText render(const Body& body, Scope& top);

  int line() const { return line_; }

 private:
  Flow execute(const Body& body, Scope& scope, TextBuilder& out);
  Flow run(const Print& statement, Scope& scope, TextBuilder& out);
  Flow run(const If& statement, Scope& scope, TextBuilder& out);
  Flow run(const For& statement, Scope& scope, TextBuilder& out);
  Flow run(const Set& statement, Scope& scope, TextBuilder& out);
  Flow run(const Capture& statement, Scope& scope, TextBuilder& out);
  Flow run(const With& statement, Scope& scope, TextBuilder& out);
  Flow run(const Macro& statement, Scope& scope, TextBuilder& out);
  Flow run(const CallBlock& statement, Scope& scope, TextBuilder& out);
  static Flow run(const Import& statement, Scope& scope, TextBuilder& out);
  static Flow run(Flow statement, Scope& /*scope*/, TextBuilder& /*out*/) { return statement; }

  void accumulate(const Set& statement, Scope& scope);
  Flow run_loop(const For& statement, const Value& iterable, int level, Scope& scope, TextBuilder& out);
  Items loop_items(const For& loop, const Value& iterable, const Scope& scope);
  Callback recursion_of(const For& loop, int level, Scope& scope);
  Value define(const Macro& macro, Scope& scope);
  void bind_parameters(const Macro& macro, const Arguments& arguments, Scope& scope);

  Value evaluate(const Expression& expression, const Scope& scope);
  Value compute(const Expression& expression, const Scope& scope);
  Value decide(const Expression& expression, const Scope& scope);
  Value compare(const Expression& expression, const Scope& scope);
  Value invoke(const Expression& expression, const Scope& scope);
  Items evaluate_operands(const Expression& expression, const Scope& scope);
  Arguments evaluate_arguments(const Expression& call, const Scope& scope);

  // These bracket each statement, expression and call of a macro. enter() gives the line to go back to.
  int enter(int line);
  void leave(int outer_line);

  const Scope* top_ = nullptr;
  int line_ = 1;
  int recursion_ = 0;
};

// The variable behind Expression::Kind::block_text. No template can spell it.
inline constexpr std::string_view kBlockTextVariable = "(block)";

}  // namespace scoria::jinja
