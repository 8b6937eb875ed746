// Filters that look at each item of their input.
#include <algorithm>
#include <charconv>
#include <cstdint>

#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"

namespace scoria::jinja {
namespace {

// Follows an `attribute` argument such as "function.name" or "items.0". An absent one leads to the item itself.
Value follow(Value item, const Value& path) {
  if (path.is_absent()) return item;
  if (!path.is_text()) return get_item(item, path);
  for (const ByteRange& step : split(path.string(), ".", SIZE_MAX, Side::left)) {
    const char* end = path.string().data() + step.end;
    std::uint32_t index = 0;
    const auto parsed = std::from_chars(path.string().data() + step.begin, end, index);
    item = get_item(item, parsed.ec == std::errc() && parsed.ptr == end ? Value(index) : part(path.text(), step));
  }
  return item;
}

// What an item is compared by.
struct SortKey {
  Value path;
  Value case_sensitive;

  Value operator()(const Value& item) const {
    const Value key = follow(item, path);
    return key.is_text() && !case_sensitive.truthy() ? change_case(key.text(), Casing::lower) : key;
  }
};

// `map` and `select` take anything false, such as none, for an empty list.
Items iterate_unless_false(const Value& value) {
  return value.truthy() ? iterate(value) : Items();
}

Value count(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return length(self);
}

Value list(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return iterate(self);
}

template <int index>
Value item_at(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return get_item(self.is_text() || self.is_list() ? self : iterate(self), index);
}

Value reverse(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return slice(self.is_text() ? self : Value(iterate(self), ListKind::generator), {}, {}, -1);
}

Value items(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return {self.is_undefined() ? Items() : pairs(self.dict()), ListKind::generator};
}

Value join(const Value& self, const Arguments& arguments) {
  const auto [separator, path] = arguments.bind("d", "attribute");
  TextBuilder out;
  bool first = true;
  for (const Value& item : iterate(self)) {
    if (!std::exchange(first, false)) print(separator, out);
    print(follow(item, path), out);
  }
  return out.take();
}

Value sum(const Value& self, const Arguments& arguments) {
  const auto [path, start] = arguments.bind("attribute", "start");
  Value total = start.is_undefined() ? 0 : start;
  for (const Value& item : iterate(self)) total = apply(Operator::add, total, follow(item, path));
  return total;
}

Value sort(const Value& self, const Arguments& arguments) {
  const auto [descending, case_sensitive, path] = arguments.bind("reverse", "case_sensitive", "attribute");
  return sorted(iterate(self), SortKey{path, case_sensitive}, descending.truthy());
}

Value dictsort(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, given_by, descending] = arguments.bind("case_sensitive", "by", "reverse");
  const std::string_view by = given_by.optional_string().value_or("key");
  if (by != "key" && by != "value") fault("`dictsort` sorts by 'key' or by 'value'");
  return sorted(pairs(self.dict()), SortKey{by == "key" ? 0 : 1, case_sensitive}, descending.truthy());
}

template <bool largest>
Value extreme(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, path] = arguments.bind("case_sensitive", "attribute");
  return get_item(sorted(iterate(self), SortKey{path, case_sensitive}, largest), 0);
}

Value unique(const Value& self, const Arguments& arguments) {
  const auto [case_sensitive, path] = arguments.bind("case_sensitive", "attribute");
  const SortKey key_of{path, case_sensitive};
  Dict seen;
  Items kept;
  for (const Value& item : iterate(self)) {
    seen.set(key_of(item), true);
    if (seen.entries().size() > kept.size()) kept.push_back(item);
  }
  return {std::move(kept), ListKind::generator};
}

Value map_attribute(const Value& self, const Arguments& arguments) {
  const auto [path, fallback] = arguments.bind("attribute", "default");
  path.require_defined();
  Items mapped = iterate_unless_false(self);
  for (Value& item : mapped) {
    item = follow(item, path);
    if (item.is_undefined() && !fallback.is_absent()) item = fallback;
  }
  return {std::move(mapped), ListKind::generator};
}

Value map(const Value& self, const Arguments& arguments) {
  if (arguments.positional.empty()) return map_attribute(self, arguments);
  const std::string& filter = arguments.positional.front().string();
  if (filter == "map" && self.is_text()) fault("`map` cannot be mapped over characters");  // no depth would bound it
  const Arguments rest = arguments.after(1);
  Items mapped = iterate_unless_false(self);
  for (Value& item : mapped) item = apply_filter(filter, item, rest);
  return {std::move(mapped), ListKind::generator};
}

// `test` holds the name of a test and its arguments, or nothing to test for truth.
Value keep_if(bool wanted, const Value& self, const Value& path, const Arguments& test) {
  const Arguments rest = test.after(1);
  Items kept;
  for (const Value& item : iterate_unless_false(self)) {
    const Value tested = follow(item, path);
    const bool passes =
        test.positional.empty() ? tested.truthy() : apply_test(test.positional[0].string(), tested, rest);
    if (passes == wanted) kept.push_back(item);
  }
  return {std::move(kept), ListKind::generator};
}

template <bool wanted>
Value select(const Value& self, const Arguments& arguments) {
  return keep_if(wanted, self, {}, arguments);
}

template <bool wanted>
Value select_by_attribute(const Value& self, const Arguments& arguments) {
  if (arguments.positional.empty()) fault("the name of an attribute is missing");
  return keep_if(wanted, self, arguments.positional.front(), arguments.after(1));
}

}  // namespace

std::span<const Builtin> sequence_filters() {
  static constexpr auto kTable = std::to_array<Builtin>({
      {"count", count},
      {"dictsort", dictsort},
      {"first", item_at<0>},
      {"items", items},
      {"join", join},
      {"last", item_at<-1>},
      {"length", count},
      {"list", list},
      {"map", map},
      {"max", extreme<true>},
      {"min", extreme<false>},
      {"reject", select<false>},
      {"rejectattr", select_by_attribute<false>},
      {"reverse", reverse},
      {"select", select<true>},
      {"selectattr", select_by_attribute<true>},
      {"sort", sort},
      {"sum", sum},
      {"unique", unique},
  });
  return kTable;
}

}  // namespace scoria::jinja
