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

  Value operator()(const Arguments& arguments) const { return callback_(arguments); }

 private:
  Callback callback_;
  int depth_;
};

}  // namespace

Value make_function(Callback callback, int depth) {
  spend_bytes(2 * sizeof(Function));
  return {std::make_shared<Function>(std::move(callback), depth)};
}

bool is_function(const Value& value) {
  return dynamic_cast<const Function*>(value.object()) != nullptr;
}

Value call(const Value& function, const Arguments& arguments) {
  if (!is_function(function)) function.reject("a function");
  return static_cast<const Function&>(*function.object())(arguments);
}

Value Namespace::attribute(std::string_view name) {
  spend_bytes(name.size());
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? Value::undefined(name) : found->second;
}

void Namespace::set(std::string_view name, Value value) {
  spend_bytes(name.size() + sizeof(*attributes_.begin()));
  attributes_.insert_or_assign(std::string(name), std::move(value));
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
  if (name == "depth") return 1;
  if (name == "depth0") return 0;
  if (name == "previtem" && index_ > 0) return items()[index_ - 1];
  if (name == "nextitem" && index_ + 1 < length) return items()[index_ + 1];
  if (name == "cycle") return make_function(std::bind_front(&Loop::cycle, shared_from_this()), depth());
  if (name == "changed") return make_function(std::bind_front(&Loop::changed, shared_from_this()), depth());
  return Value::undefined(name);
}

Value Loop::cycle(const Arguments& arguments) const {
  if (arguments.positional.empty()) fault("loop.cycle() needs values to cycle through");
  return arguments.positional[index_ % arguments.positional.size()];
}

Value Loop::changed(const Arguments& arguments) {
  const std::string seen = repr(arguments.positional).text();
  return std::exchange(last_seen_, seen) != seen;
}

}  // namespace scoria::jinja
