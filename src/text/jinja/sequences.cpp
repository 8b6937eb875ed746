#include "text/jinja/sequences.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "text/jinja/builtins.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/jinja/operators.hpp"
#include "text/jinja/printing.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

// The positions first, first + step, ... short of `stop`.
struct Positions {
  std::int64_t first;
  std::int64_t stop;
  std::int64_t step;
};

Positions resolve(std::int64_t size, const Value& start, const Value& stop, const Value& stride) {
  const std::int64_t step = std::clamp(stride.integer_or(1), -size - 1, size + 1);
  if (step == 0) fault("a slice's step is zero");
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = step > 0 ? size : size - 1;
  const auto bound = [&](const Value& given, std::int64_t fallback) {
    if (given.is_absent()) return fallback;
    return std::clamp(given.integer() < 0 ? given.integer() + size : given.integer(), low, high);
  };
  return {bound(start, step > 0 ? low : high), bound(stop, step > 0 ? high : low), step};
}

Items pick(const Items& items, const Positions& positions) {
  Items picked;
  for (auto i = positions.first; positions.step > 0 ? i < positions.stop : i > positions.stop; i += positions.step) {
    picked.push_back(items[static_cast<std::size_t>(i)]);
  }
  return picked;
}

MarkedText characters(const MarkedText& text, std::int64_t first, std::int64_t count) {
  const std::string_view bytes = text.text();
  const std::size_t begin = offset_of_character(bytes, static_cast<std::size_t>(first));
  return part(text, {begin, begin + offset_of_character(bytes.substr(begin), static_cast<std::size_t>(count))});
}

Value element(const Value& sequence, std::int64_t index) {
  const auto size = static_cast<std::int64_t>(length(sequence));
  if (index < -size || index >= size) return Value::undefined(fmt::format("[{}]", index));
  if (index < 0) index += size;
  if (sequence.is_text()) return Value(characters(sequence.text(), index, 1)).with_markup(sequence.is_markup());
  return sequence.items()[static_cast<std::size_t>(index)];
}

MarkedText slice_of_text(const Value& text, const Positions& positions) {
  if (positions.step == 1) {
    return characters(text.text(), positions.first, std::max<std::int64_t>(positions.stop - positions.first, 0));
  }
  TextBuilder out;
  for (const Value& character : pick(iterate(text), positions)) out.add(character.text());
  return out.take();
}

// The sandbox hides these methods of a dict, and `dict.name` does not fall back on a key for them.
bool changes_dict(std::string_view method) {
  return method == "clear" || method == "pop" || method == "popitem" || method == "setdefault" || method == "update";
}

}  // namespace

Items iterate(const Value& value) {
  if (!value.is_undefined() && !value.is_text() && !value.is_list() && !value.is_dict()) {
    value.reject("a list, a dict or a string");
  }
  if (value.is_list()) return value.read_items();
  spend_steps(length(value));
  Items items;
  if (value.is_dict()) {
    for (const Dict::Entry& entry : value.dict().entries()) items.push_back(entry.first);
  } else if (value.is_text()) {
    for (std::size_t at = 0; at < value.text().size();) {
      const ByteRange bytes = character_at(value.string(), at).bytes;
      items.emplace_back(part(value.text(), bytes));
      at = bytes.end;
    }
  }
  return items;
}

Items unpack(const Value& value, std::size_t count) {
  Items items = iterate(value);
  if (items.size() != count) fault("expected {} values to unpack, but got {}", count, items.size());
  return items;
}

Items pairs(const Dict& dict) {
  Items items;
  for (const auto& [key, value] : dict.entries()) items.emplace_back(Items{key, value}, ListKind::tuple);
  return items;
}

std::size_t length(const Value& value) {
  if (value.is_text()) return count_characters(value.string());
  if (value.is_list() && !value.is_list(ListKind::generator)) return value.items().size();
  if (value.is_dict()) return value.dict().entries().size();
  if (!value.is_undefined()) value.reject("a value with a length");
  return 0;
}

bool contains(const Value& container, const Value& item) {
  if (container.is_text()) return find_first(container.string(), item.string()) != std::string::npos;
  if (container.is_dict()) return container.dict().find(item) != nullptr;
  if (container.is_list(ListKind::generator)) {
    for (Items next = container.read_items(1); !next.empty(); next = container.read_items(1)) {
      if (equal(item, next.front())) return true;
    }
  }
  return std::ranges::any_of(iterate(container), [&](const Value& other) { return equal(item, other); });
}

Value get_attribute(const Value& value, std::string_view name) {
  value.require_defined();
  if (Object* object = value.object()) return object->attribute(name);
  if (Value method = bind_method(value, name); !method.is_undefined()) return method;
  if (value.is_list(ListKind::tuple) && value.items().size() == 2) {  // as `groupby` makes them
    if (name == "grouper" || name == "list") return value.items()[name == "list" ? 1 : 0];
  }
  const Value* found = value.is_dict() && !changes_dict(name) ? value.dict().find(name) : nullptr;
  return found != nullptr ? *found : Value::undefined(name);
}

Value get_item(const Value& value, const Value& key) {
  value.require_defined();
  if (const Value* found = value.is_dict() && can_be_key(key) ? value.dict().find(key) : nullptr) return *found;
  if (key.is_text()) return get_attribute(value, key.string());
  if (key.is_integer() && (value.is_sequence() || value.is_text())) return element(value, key.integer());
  return Value::undefined(repr(key).text());
}

Value slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (!value.is_sequence() && !value.is_text()) value.reject("a list or a string");
  const Positions positions = resolve(static_cast<std::int64_t>(length(value)), start, stop, step);
  if (value.is_list()) return {pick(value.items(), positions), value.list_kind()};
  return Value(slice_of_text(value, positions)).with_markup(value.is_markup());
}

Items sorted(const Items& items, const std::function<Value(const Value&)>& key, bool descending) {
  // Unlike a sorting algorithm, a tree stays in bounds under an order that NaN has made inconsistent.
  const auto before = [descending](const Value& a, const Value& b) { return descending ? less(b, a) : less(a, b); };
  std::multimap<Value, const Value*, decltype(before)> tree(before);
  for (const Value& item : items) tree.emplace(key(item), &item);
  Items result;
  for (const auto& entry : tree) result.push_back(*entry.second);
  return result;
}

}  // namespace scoria::jinja
