#pragma once

#include <functional>
#include <map>
#include <memory>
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
  HeldMemory memory_{sizeof(Namespace)};
};

// The variable `loop`.
class Loop : public Object, public std::enable_shared_from_this<Loop> {
 public:
  // `level` counts the calls of a recursive loop. `recurse` makes another, and is empty for any other loop.
  Loop(Items items, int level, Callback recurse)
      : items_(std::move(items)), level_(level), recurse_(std::move(recurse)) {}

  std::string_view type_name() const override { return "a loop"; }
  Value attribute(std::string_view name) override;
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override;
  int depth() const override { return items_.depth(); }

  const Items& items() const { return items_.items(); }
  void move_to(std::size_t index) { index_ = index; }

 private:
  Value cycle(const Arguments& arguments) const;
  Value changed(const Arguments& arguments);

  Value items_;
  int level_;
  Callback recurse_;
  std::size_t index_ = 0;
  Value last_seen_;  // by changed(), as text: the value itself could hold this loop
};

// What cycler() gives: `next()` goes round its items.
class Cycler : public Object, public std::enable_shared_from_this<Cycler> {
 public:
  explicit Cycler(Items items) : items_(std::move(items), ListKind::tuple) {}

  std::string_view type_name() const override { return "a cycler"; }
  Value attribute(std::string_view name) override;
  int depth() const override { return items_.depth(); }

 private:
  Value next(const Arguments& arguments);
  Value reset(const Arguments& arguments);

  Value items_;
  std::size_t index_ = 0;
};

}  // namespace scoria::jinja
