#include "text/jinja/builtins.hpp"

#include <algorithm>

#include "base/display.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/objects.hpp"

namespace scoria::jinja {
namespace {

const Builtin* find(std::span<const Builtin> table, std::string_view name) {
  spend_steps(1);
  const auto row = std::ranges::find(table, name, &Builtin::name);
  return row == table.end() ? nullptr : &*row;
}

std::span<const Builtin> methods_of(const Value& self) {
  if (self.is_text()) return string_methods();
  if (self.is_list()) return list_methods();
  if (self.is_dict()) return dict_methods();
  return {};
}

}  // namespace

Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments) {
  const Builtin* filter = find(scalar_filters(), name);
  if (filter == nullptr) filter = find(sequence_filters(), name);
  if (filter == nullptr) fault("there is no filter {}", in_quotes(name));
  return filter->call(self, arguments);
}

bool apply_test(std::string_view name, const Value& self, const Arguments& arguments) {
  const Builtin* test = find(tests(), name);
  if (test == nullptr) fault("there is no test {}", in_quotes(name));
  return test->call(self, arguments).truthy();
}

Value bind_method(const Value& self, std::string_view name) {
  const Builtin* method = find(methods_of(self), name);
  if (method == nullptr) return {};
  return make_function([self, method](const Arguments& arguments) { return method->call(self, arguments); },
                       self.depth());
}

}  // namespace scoria::jinja
