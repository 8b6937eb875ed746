// Filters that look at each item of their input.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <random>

#include "text/jinja/builtins.hpp"
#include "text/jinja/casing.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/objects.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/sequences.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

// Follows an `attribute` argument such as "function.name" or "items.0". An absent one leads to the item itself.
// `fallback` stands in for what is missing on the way.
Value follow(Value item, const Value& path, const Value& fallback = {}) {
  const auto step_to = [&](const Value& key) {
    item = get_item(item, key);
    if (item.is_undefined() && !fallback.is_absent()) item = fallback;
  };
  if (!path.is_text()) {
    if (!path.is_absent()) step_to(path);
    return item;
  }
  for (const ByteRange& step : split(path.string(), ".", SIZE_MAX, Side::left)) {
    const char* end = path.string().data() + step.end;
    std::uint32_t index = 0;
    const auto parsed = std::from_chars(path.string().data() + step.begin, end, index);
    step_to(parsed.ec == std::errc() && parsed.ptr == end ? Value(index) : part(path.text(), step));
  }
  return item;
}

// What an item is compared by.
struct SortKey {
  Value path;
  Value case_sensitive;
  Value fallback;

  Value operator()(const Value& item) const {
    const Value key = follow(item, path, fallback);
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

Value first(const Value& self, const Arguments& arguments) {
  arguments.bind();
  if (self.is_text()) return get_item(self.with_markup(false), 0);
  return get_item(self.is_list() ? self.read_items(1) : iterate(self), 0);
}

Value last(const Value& self, const Arguments& arguments) {
  arguments.bind();
  if (self.is_list(ListKind::generator)) self.reject("a value with an end");
  return get_item(self.is_text() || self.is_sequence() ? self : iterate(self), -1);
}

Value random_item(const Value& self, const Arguments& arguments) {
  arguments.bind();
  thread_local std::minstd_rand generator(std::random_device{}());
  const std::size_t size = length(self);
  return size == 0 ? Value() : get_item(self, std::uniform_int_distribution<std::size_t>(0, size - 1)(generator));
}

Value reverse(const Value& self, const Arguments& arguments) {
  arguments.bind();
  if (self.is_text()) return slice(self, {}, {}, -1);
  Items reversed = iterate(self);
  std::ranges::reverse(reversed);
  return {std::move(reversed), self.is_list(ListKind::generator) ? ListKind::list : ListKind::generator};
}

// Rows of `linecount` items.
Value batch(const Value& self, const Arguments& arguments) {
  const auto [linecount, fill] = arguments.bind("linecount", "fill_with");
  if (linecount.integer() < 1) fault("a batch must have at least one item");
  const auto size = static_cast<std::size_t>(linecount.integer());
  Items rows;
  Items row;
  for (const Value& item : iterate(self)) {
    row.push_back(item);
    if (row.size() == size) rows.emplace_back(std::exchange(row, {}));
  }
  if (!row.empty() && !fill.is_absent()) {
    spend_steps(size);
    check_room(size * sizeof(Value));
    row.resize(size, fill);
  }
  if (!row.empty()) rows.emplace_back(std::move(row));
  return {std::move(rows), ListKind::generator};
}

// So many lists, the longer ones first.
Value columns(const Value& self, const Arguments& arguments) {
  const auto [slices, fill] = arguments.bind("slices", "fill_with");
  if (slices.integer() < 1) fault("there must be at least one slice");
  const auto count = static_cast<std::size_t>(slices.integer());
  const Value all(iterate(self), ListKind::generator);
  const std::size_t total = all.items().size();
  Items result;
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_long = i < total % count;
    Items column = all.read_items((total / count) + (is_long ? 1 : 0));
    if (!is_long && !fill.is_absent()) column.push_back(fill);
    result.emplace_back(std::move(column));
  }
  return {std::move(result), ListKind::generator};
}

Value items(const Value& self, const Arguments& arguments) {
  arguments.bind();
  return {self.is_undefined() ? Items() : pairs(self.dict()), ListKind::generator};
}

Value join(const Value& self, const Arguments& arguments) {
  const auto [separator, path] = arguments.bind("d", "attribute");
  TextBuilder out;
  for (bool started = false; const Value& item : iterate(self)) {
    if (std::exchange(started, true)) print(separator, out);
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
  const Value paths = path.is_text() ? call(bind_method(path, "split"), {{Value(",", Origin::trusted)}}) : Items{path};
  const auto keys_of = [&](const Value& item) {
    Items keys;
    for (const Value& each : paths.items()) keys.push_back(SortKey{each, case_sensitive}(item));
    return keys;
  };
  return sorted(iterate(self), keys_of, descending.truthy());
}

Value groupby(const Value& self, const Arguments& arguments) {
  const auto [path, fallback, case_sensitive] = arguments.bind("attribute", "default", "case_sensitive");
  path.require_defined();
  const SortKey key_of{path, case_sensitive, fallback};
  const Items all = sorted(iterate(self), key_of);
  Items groups;
  for (auto begin = all.begin(); begin != all.end();) {
    const Value key = key_of(*begin);
    const auto end = std::find_if(begin + 1, all.end(), [&](const Value& item) { return !equal(key_of(item), key); });
    groups.emplace_back(Items{follow(*begin, path, fallback), Items(begin, end)}, ListKind::tuple);
    begin = end;
  }
  return groups;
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
  for (Value& item : mapped) item = follow(item, path, fallback);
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
      {"batch", batch},
      {"count", count},
      {"dictsort", dictsort},
      {"first", first},
      {"groupby", groupby},
      {"items", items},
      {"join", join},
      {"last", last},
      {"length", count},
      {"list", list},
      {"map", map},
      {"max", extreme<true>},
      {"min", extreme<false>},
      {"random", random_item},
      {"reject", select<false>},
      {"rejectattr", select_by_attribute<false>},
      {"reverse", reverse},
      {"select", select<true>},
      {"selectattr", select_by_attribute<true>},
      {"slice", columns},
      {"sort", sort},
      {"sum", sum},
      {"unique", unique},
  });
  return kTable;
}

}  // namespace scoria::jinja
