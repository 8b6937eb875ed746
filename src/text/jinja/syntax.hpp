// A parsed template.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "text/jinja/operators.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

struct Expression {
  // Each comment shows the source, with the operands as a, b, c and d.
  enum class Kind : std::uint8_t {
    constant,
    variable,     // name
    list,         // [a, b, ...]
    tuple,        // (a, b, ...)
    dict,         // {a: b, ...}
    attribute,    // a.name
    item,         // a[b]
    slice,        // a[b:c:d]
    call,         // a(b, ...)
    filter,       // a | name(b, ...)
    test,         // a is name(b, ...)
    negative,     // -a
    logical_not,  // not a
    logical_and,  // a and b
    logical_or,   // a or b
    binary,       // a + b
    comparison,   // a < b <= c ...
    conditional,  // a if b else c
    block_text,   // what the body of a `set` or `filter` block wrote: the input of its filters

    // Only among the arguments of a call, filter or test:
    keyword,      // name=a
    spread_list,  // *a
    spread_dict,  // **a
  };

  Kind kind = Kind::constant;
  int line = 0;
  int height = 1;
  std::vector<Expression> operands;
  std::vector<Operator> operators;  // between the operands of a `binary` or `comparison`
  std::string name;
  Value constant;
};

struct Statement;
using Body = std::vector<Statement>;

// A `target` below is a variable, a namespace's attribute, or a tuple of targets.

struct Print {
  Expression value;
};

struct If {
  struct Branch {
    Expression condition;
    Body body;
  };
  std::vector<Branch> branches;
  Body otherwise;
};

struct For {
  Expression target;
  Expression items;
  std::optional<Expression> condition;
  bool recursive = false;
  Body body;
  Body otherwise;
};

// How a statement ends. As a statement itself, it is `break` or `continue`.
enum class Flow : std::uint8_t { onward, leave_loop, next_item };

struct Set {
  Expression target;
  Expression value;
};

// A `set` block, or with no target a `filter` block.
struct Capture {
  std::optional<Expression> target;
  Expression filters;
  Body body;
};

// A body with variables of its own: `with`, `generation`, `block`, or the values of a `print`.
struct With {
  std::vector<Set> assignments;
  Body body;
  bool sees_only_top = false;  // a `block` that is not `scoped` sees only the template's own variables
};

// `include`, `import`, `from` or `extends`. A chat template has no files beside it, so running one fails.
struct Import {
  std::string tag;
};

struct Macro {
  struct Parameter {
    std::string name;
    std::optional<Expression> fallback;
  };
  std::string name;
  std::vector<Parameter> parameters;
  Body body;
  // A macro takes further arguments only if its body names the variable that holds them.
  bool takes_varargs = false;
  bool takes_kwargs = false;
  bool takes_caller = false;
};

// {% call callee(...) %}: the body is passed as the macro `caller`.
struct CallBlock {
  Expression call;
  Macro caller;
};

struct Statement {
  int line = 0;
  std::variant<Print, If, For, Flow, Set, Capture, With, Import, Macro, CallBlock> node;
};

}  // namespace scoria::jinja
