#include <algorithm>
#include <memory>
#include <utility>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/interpreter.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

void assign(const Expression& target, const Value& value, Scope& scope) {
  if (target.kind == Expression::Kind::variable) {
    scope.set(target.name, value);
  } else if (target.kind == Expression::Kind::attribute) {
    const Value owner = scope.get(target.operands.front().name);
    auto* space = dynamic_cast<Namespace*>(owner.object());
    if (space == nullptr) owner.reject("a namespace");
    space->set(target.name, value);
  } else {
    const Items items = unpack(value, target.operands.size());
    for (std::size_t i = 0; i < items.size(); ++i) assign(target.operands[i], items[i], scope);
  }
}

bool is_sum(const Expression& expression) {
  return expression.kind == Expression::Kind::binary &&
         (expression.operators.front() == Operator::add || expression.operators.front() == Operator::concatenate);
}

// Sets `varargs`, `kwargs` and `caller` from the arguments that no parameter takes.
void bind_extras(const Macro& macro, const Arguments& arguments, Scope& scope) {
  const std::size_t filled = std::min(arguments.positional.size(), macro.parameters.size());
  if (macro.takes_varargs) {
    scope.set("varargs", {arguments.after(filled).positional, ListKind::tuple});
  } else if (arguments.positional.size() > filled) {
    fault("the macro {} takes at most {} arguments", in_quotes(macro.name), filled);
  }
  if (macro.takes_caller) scope.set("caller", Value::undefined("caller"));
  Dict extras;
  for (const auto& [name, value] : arguments.named.entries()) {
    spend_bytes(macro.parameters.size() * name.text().size());
    const auto unfilled = std::span(macro.parameters).subspan(filled);
    if (std::ranges::find(unfilled, name.string(), &Macro::Parameter::name) != unfilled.end()) continue;
    if (name.string() == "caller" && macro.takes_caller) {
      scope.set("caller", value);
    } else if (macro.takes_kwargs) {
      extras.set(name, value);
    } else {
      fault("the macro {} has no place for the argument {}", in_quotes(macro.name), in_quotes(name.string()));
    }
  }
  if (macro.takes_kwargs) scope.set("kwargs", std::move(extras));
}

}  // namespace

int Interpreter::enter(int line) {
  const int outer_line = std::exchange(line_, line);
  spend_steps(1);
  if (++recursion_ > kMaxRecursion) fault("calls, statements and expressions nest more than {} deep", kMaxRecursion);
  return outer_line;
}

void Interpreter::leave(int outer_line) {
  --recursion_;
  line_ = outer_line;
}

MarkedText Interpreter::render(const Body& body, Scope& top) {
  top_ = &top;
  TextBuilder out;
  execute(body, top, out);
  return out.take();
}

Flow Interpreter::execute(const Body& body, Scope& scope, TextBuilder& out) {
  for (const Statement& statement : body) {
    const int outer_line = enter(statement.line);
    const Flow flow = std::visit([&](const auto& node) { return this->run(node, scope, out); }, statement.node);
    leave(outer_line);
    if (flow != Flow::onward) return flow;
  }
  return Flow::onward;
}

Flow Interpreter::run(const Print& statement, Scope& scope, TextBuilder& out) {
  print(evaluate(statement.value, scope), out);
  return Flow::onward;
}

Flow Interpreter::run(const If& statement, Scope& scope, TextBuilder& out) {
  for (const If::Branch& branch : statement.branches) {
    if (evaluate(branch.condition, scope).truthy()) return execute(branch.body, scope, out);
  }
  return execute(statement.otherwise, scope, out);
}

Items Interpreter::loop_items(const For& loop, const Value& iterable, const Scope& scope) {
  Items items = iterate(iterable);
  if (!loop.condition) return items;
  std::erase_if(items, [&](const Value& item) {
    Scope inner(&scope);
    assign(loop.target, item, inner);
    return !evaluate(*loop.condition, inner).truthy();
  });
  return items;
}

// What `loop(items)` does: the loop again, one level down, for its text.
Callback Interpreter::recursion_of(const For& loop, int level, Scope& scope) {
  if (!loop.recursive) return {};
  return [this, &loop, level, home = scope.reference()](const Arguments& arguments) -> Value {
    const auto parent = home.lock();
    if (!parent) fault("a loop is called after its block has ended");
    const auto [iterable] = arguments.bind("iterable");
    const int outer_line = enter(line_);
    Scope inner(*parent);
    TextBuilder out;
    run_loop(loop, iterable, level + 1, inner, out);
    leave(outer_line);
    return out.take();
  };
}

Flow Interpreter::run(const For& statement, Scope& scope, TextBuilder& out) {
  return run_loop(statement, evaluate(statement.items, scope), 0, scope, out);
}

Flow Interpreter::run_loop(const For& statement, const Value& iterable, int level, Scope& scope, TextBuilder& out) {
  const auto loop =
      std::make_shared<Loop>(loop_items(statement, iterable, scope), level, recursion_of(statement, level, scope));
  bool finished_a_pass = false;  // Jinja runs the `else` unless some pass reached the end of the body
  for (std::size_t i = 0; i < loop->items().size(); ++i) {
    loop->move_to(i);
    Scope pass(&scope);
    pass.set("loop", {loop});
    assign(statement.target, loop->items()[i], pass);
    const Flow flow = execute(statement.body, pass, out);
    if (flow == Flow::leave_loop) break;
    finished_a_pass = finished_a_pass || flow == Flow::onward;
  }
  Scope inner(&scope);
  return finished_a_pass ? Flow::onward : execute(statement.otherwise, inner, out);
}

Flow Interpreter::run(const Set& statement, Scope& scope, TextBuilder& /*out*/) {
  if (statement.target.kind == Expression::Kind::attribute && is_sum(statement.value)) {
    accumulate(statement, scope);
  } else {
    assign(statement.target, evaluate(statement.value, scope), scope);
  }
  return Flow::onward;
}

// `set ns.text = ns.text + a + b` is how a template builds a text or a list in a loop. The namespace lets go of the old
// value once all terms are known, so that it can grow in place. Copying it each time would take quadratic time.
void Interpreter::accumulate(const Set& statement, Scope& scope) {
  std::vector<const Expression*> sums;
  for (const Expression* sum = &statement.value; is_sum(*sum); sum = &sum->operands.front()) sums.push_back(sum);
  std::ranges::reverse(sums);
  Value total = evaluate(sums.front()->operands.front(), scope);
  Items terms;
  terms.reserve(sums.size());
  for (const Expression* sum : sums) terms.push_back(evaluate(sum->operands.back(), scope));
  assign(statement.target, {}, scope);
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const int outer_line = enter(sums[i]->line);
    const Operator op = sums[i]->operators.front();
    const Value term = op == Operator::concatenate ? to_text(terms[i]).with_markup(false) : terms[i];
    if (!total.try_append(term)) total = apply(op, total, term);
    leave(outer_line);
  }
  assign(statement.target, total, scope);
}

Flow Interpreter::run(const Capture& statement, Scope& scope, TextBuilder& out) {
  Scope inner(&scope);
  TextBuilder captured;
  if (const Flow flow = execute(statement.body, inner, captured); flow != Flow::onward) return flow;
  inner.set(kBlockTextVariable, captured.take());
  const Value result = evaluate(statement.filters, inner);
  if (statement.target) {
    assign(*statement.target, result, scope);
  } else {
    print(result, out);
  }
  return Flow::onward;
}

Flow Interpreter::run(const With& statement, Scope& scope, TextBuilder& out) {
  Scope inner(statement.sees_only_top ? top_ : &scope);
  for (const Set& assignment : statement.assignments)
    assign(assignment.target, evaluate(assignment.value, scope), inner);
  return execute(statement.body, inner, out);
}

Flow Interpreter::run(const Import& statement, Scope& /*scope*/, TextBuilder& /*out*/) {
  fault("`{}` needs another template, and a chat template stands alone", statement.tag);
}

Flow Interpreter::run(const Macro& statement, Scope& scope, TextBuilder& /*out*/) {
  scope.set(statement.name, define(statement, scope));
  return Flow::onward;
}

Flow Interpreter::run(const CallBlock& statement, Scope& scope, TextBuilder& out) {
  const Value callee = evaluate(statement.call.operands.front(), scope);
  Arguments arguments = evaluate_arguments(statement.call, scope);
  arguments.named.set("caller", define(statement.caller, scope));
  print(call(callee, arguments), out);
  return Flow::onward;
}

Value Interpreter::define(const Macro& macro, Scope& scope) {
  return make_function([this, &macro, home = scope.reference()](const Arguments& arguments) -> Value {
    const auto parent = home.lock();
    if (!parent) fault("the macro {} is called after its block has ended", in_quotes(macro.name));
    const int outer_line = enter(line_);
    Scope inner(*parent);
    bind_parameters(macro, arguments, inner);
    TextBuilder out;
    execute(macro.body, inner, out);
    leave(outer_line);
    return out.take();
  });
}

void Interpreter::bind_parameters(const Macro& macro, const Arguments& arguments, Scope& scope) {
  bind_extras(macro, arguments, scope);
  for (std::size_t i = 0; i < macro.parameters.size(); ++i) {
    const auto& [name, fallback] = macro.parameters[i];
    const Value* given = i < arguments.positional.size() ? &arguments.positional[i] : arguments.named.find(name);
    if (given != nullptr) {
      scope.set(name, *given);
    } else {
      scope.set(name, fallback ? evaluate(*fallback, scope) : Value::undefined(name));
    }
  }
}

}  // namespace scoria::jinja
