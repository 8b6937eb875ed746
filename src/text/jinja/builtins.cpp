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
  if (self.is_sequence()) return list_methods();
  if (self.is_dict()) return dict_methods();
  return {};
}

const Builtin* find_filter(std::string_view name) {
  for (const auto table : {scalar_filters, sequence_filters, layout_filters, markup_filters}) {
    if (const Builtin* filter = find(table(), name)) return filter;
  }
  return nullptr;
}

// The strings that come of markup are markup.
Value as_markup(const Value& result) {
  if (result.is_text()) return result.with_markup(true);
  if (!result.is_sequence()) return result;
  Items items = result.read_items();
  for (Value& item : items) item = item.with_markup(true);
  return {std::move(items), result.list_kind()};
}

}  // namespace

bool has_filter(std::string_view name) {
  return find_filter(name) != nullptr;
}

bool has_test(std::string_view name) {
  return find(tests(), name) != nullptr;
}

Value apply_filter(std::string_view name, const Value& self, const Arguments& arguments) {
  const Builtin* filter = find_filter(name);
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
  const auto bound = [self, method](const Arguments& arguments) {
    const Value result = method->call(self, arguments);
    return self.is_markup() ? as_markup(result) : result;
  };
  return make_function(bound, self.depth());
}

}  // namespace scoria::jinja
