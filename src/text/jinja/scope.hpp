#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "text/jinja/limits.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

// The variables of the template, a macro, a block or one pass of a loop. Scopes live on the stack, inside their
// parents. Names are views: of the syntax tree, the globals or literals.
class Scope {
 public:
  explicit Scope(const Scope* parent) : parent_(parent) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void set(std::string_view name, Value value) {
    spend_bytes(name.size() + sizeof(*variables_.begin()));
    variables_.insert_or_assign(name, std::move(value));
  }

  Value get(std::string_view name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
      spend_bytes(name.size() + sizeof(void*));
      if (const auto found = scope->variables_.find(name); found != scope->variables_.end()) return found->second;
    }
    return Value::undefined(name);
  }

  // For a macro, which a namespace could carry out of its scope: this expires when the scope ends.
  std::weak_ptr<const Scope*> reference() {
    if (!self_) self_ = std::make_shared<const Scope*>(this);
    return self_;
  }

 private:
  const Scope* parent_;
  std::map<std::string_view, Value> variables_;
  std::shared_ptr<const Scope*> self_;
};

}  // namespace scoria::jinja
