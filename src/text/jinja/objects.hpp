#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "text/jinja/arguments.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

using Callback = std::function<Value(const Arguments&)>;

// `depth` is that of the values that the callback holds.
Value make_function(Callback callback, int depth = 0);
bool is_function(const Value& value);
Value call(const Value& function, const Arguments& arguments);

// The only mutable value. It could come to hold itself, so whoever makes one must clear() it in the end.
class Namespace : public Object {
 public:
  std::string_view type_name() const override { return "a namespace"; }
  Value attribute(std::string_view name) override;

  void set(std::string_view name, Value value);
  void clear() { attributes_.clear(); }

 private:
  std::map<std::string, Value, std::less<>> attributes_;
};

// The variable `loop`.
class Loop : public Object, public std::enable_shared_from_this<Loop> {
 public:
  explicit Loop(Items items) : items_(std::move(items)) {}

  std::string_view type_name() const override { return "a loop"; }
  Value attribute(std::string_view name) override;
  int depth() const override { return items_.depth(); }

  const Items& items() const { return items_.items(); }
  void move_to(std::size_t index) { index_ = index; }

 private:
  Value cycle(const Arguments& arguments) const;
  Value changed(const Arguments& arguments);

  Value items_;
  std::size_t index_ = 0;
  std::optional<std::string> last_seen_;  // by changed(), as text: a value could hold this loop
};

}  // namespace scoria::jinja
