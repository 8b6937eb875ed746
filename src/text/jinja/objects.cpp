#include "text/jinja/objects.hpp"

#include <utility>

#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/printing.hpp"

namespace scoria::jinja {
namespace {

class Function : public Object {
 public:
  Function(Callback callback, int depth) : callback_(std::move(callback)), depth_(depth) {}

  std::string_view type_name() const override { return "a function"; }
  int depth() const override { return depth_; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) override { return callback_(arguments); }

 private:
  Callback callback_;
  int depth_;
  HeldMemory memory_{2 * sizeof(Function)};  // with what the callback holds
};

}  // namespace

Value make_function(Callback callback, int depth) {
  spend_bytes(2 * sizeof(Function));
  return {std::make_shared<Function>(std::move(callback), depth)};
}

bool is_function(const Value& value) {
  return value.object() != nullptr && value.object()->is_callable();
}

Value call(const Value& function, const Arguments& arguments) {
  if (!is_function(function)) function.reject("a function");
  return function.object()->call(arguments);
}

Value Namespace::attribute(std::string_view name) {
  spend_bytes(name.size());
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? Value::undefined(name) : found->second;
}

void Namespace::set(std::string_view name, Value value) {
  spend_bytes(name.size() + sizeof(*attributes_.begin()));
  const bool is_new = attributes_.insert_or_assign(std::string(name), std::move(value)).second;
  if (is_new) memory_.add(kEntryBytes + name.size());
}

Value Loop::attribute(std::string_view name) {
  const std::size_t length = items().size();
  if (name == "index") return index_ + 1;
  if (name == "index0") return index_;
  if (name == "revindex") return length - index_;
  if (name == "revindex0") return length - index_ - 1;
  if (name == "first") return index_ == 0;
  if (name == "last") return index_ + 1 == length;
  if (name == "length") return length;
  if (name == "depth") return level_ + 1;
  if (name == "depth0") return level_;
  if (name == "previtem" && index_ > 0) return items()[index_ - 1];
  if (name == "nextitem" && index_ + 1 < length) return items()[index_ + 1];
  if (name == "cycle") return make_function(std::bind_front(&Loop::cycle, shared_from_this()), depth());
  if (name == "changed") return make_function(std::bind_front(&Loop::changed, shared_from_this()), depth());
  return Value::undefined(name);
}

Value Loop::call(const Arguments& arguments) {
  if (!recurse_) fault("a loop can be called only if it is marked `recursive`");
  return recurse_(arguments);
}

Value Loop::cycle(const Arguments& arguments) const {
  if (arguments.positional.empty()) fault("loop.cycle() needs values to cycle through");
  return arguments.positional[index_ % arguments.positional.size()];
}

Value Loop::changed(const Arguments& arguments) {
  const Value seen = repr(arguments.positional);
  return !equal(std::exchange(last_seen_, seen), seen);
}

Value Cycler::attribute(std::string_view name) {
  if (name == "current") return items_.items()[index_];
  if (name == "items") return items_;
  if (name == "pos") return index_;
  if (name == "next") return make_function(std::bind_front(&Cycler::next, shared_from_this()), depth());
  if (name == "reset") return make_function(std::bind_front(&Cycler::reset, shared_from_this()), depth());
  return Value::undefined(name);
}

Value Cycler::next(const Arguments& arguments) {
  arguments.bind();
  return items_.items()[std::exchange(index_, (index_ + 1) % items_.items().size())];
}

Value Cycler::reset(const Arguments& arguments) {
  arguments.bind();
  index_ = 0;
  return Value::none();
}

}  // namespace scoria::jinja
