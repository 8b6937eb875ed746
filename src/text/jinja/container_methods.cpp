// The methods of lists and dicts. As in transformers' sandbox, there are none that change a value.
#include <algorithm>

#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

Value count_items(const Value& self, const Arguments& arguments) {
  const auto [wanted] = arguments.bind("value");
  return std::ranges::count_if(self.items(), [&](const Value& item) { return equal(item, wanted); });
}

Value index_of_item(const Value& self, const Arguments& arguments) {
  const auto [wanted, start, stop] = arguments.bind("value", "start", "stop");
  const Items searched = iterate(slice(self, start, stop, {}));
  const auto found = std::ranges::find_if(searched, [&](const Value& item) { return equal(item, wanted); });
  if (found == searched.end()) fault("the item is not in the list");
  return length(slice(self, {}, start.integer_or(0), {})) + static_cast<std::size_t>(found - searched.begin());
}

Value copy(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return self;
}

Value get(const Value& self, const Arguments& arguments) {
  const auto [key, fallback] = arguments.bind("key", "default");
  if (const Value* found = self.dict().find(key)) return *found;
  return arguments.positional.size() > 1 ? fallback : Value::none();
}

Value items(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return {pairs(self.dict()), ListKind::dict_items};
}

Value keys(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return {iterate(self), ListKind::dict_keys};
}

Value values(const Value& self, const Arguments& arguments) {
  arguments.bind();
  Items result;
  for (const Dict::Entry& entry : self.dict().entries()) result.push_back(entry.second);
  return {std::move(result), ListKind::dict_values};
}

Value fromkeys(const Value& /*self*/, const Arguments& arguments) {
  const auto [names, value] = arguments.bind("iterable", "value");
  Dict result;
  for (const Value& name : iterate(names)) result.set(name, arguments.positional.size() > 1 ? value : Value::none());
  return result;
}

}  // namespace

std::span<const Builtin> list_methods() {
  static constexpr auto kTable =
      std::to_array<Builtin>({{"copy", copy}, {"count", count_items}, {"index", index_of_item}});
  return kTable;
}

std::span<const Builtin> dict_methods() {
  static constexpr auto kTable = std::to_array<Builtin>(
      {{"copy", copy}, {"fromkeys", fromkeys}, {"get", get}, {"items", items}, {"keys", keys}, {"values", values}});
  return kTable;
}

}  // namespace scoria::jinja
