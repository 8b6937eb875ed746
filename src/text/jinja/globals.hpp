// The functions that every template sees.
#pragma once

#include <memory>
#include <vector>

#include "text/jinja/objects.hpp"
#include "text/jinja/scope.hpp"

namespace scoria::jinja {

// Holds every namespace of one rendering, and empties them all before it lets go. So no ring of them leaks, and no
// chain of them is destroyed by recursion.
class Globals {
 public:
  Globals();
  ~Globals();
  Globals(const Globals&) = delete;
  Globals& operator=(const Globals&) = delete;

  const Scope& scope() const { return scope_; }

 private:
  Value make_namespace(const Arguments& arguments);

  Scope scope_{nullptr};
  std::vector<std::shared_ptr<Namespace>> namespaces_;
};

}  // namespace scoria::jinja
