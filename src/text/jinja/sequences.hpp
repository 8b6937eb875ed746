// Looking into strings, lists and dicts. Positions in a string count characters, not bytes.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "text/jinja/value.hpp"

namespace scoria::jinja {

// What a `for` visits: items, keys or characters, and nothing for an undefined value.
Items iterate(const Value& value);
// iterate(), which must give `count` values.
Items unpack(const Value& value, std::size_t count);
// A dict's (key, value) tuples.
Items pairs(const Dict& dict);
std::size_t length(const Value& value);
bool contains(const Value& container, const Value& item);

// `value.name` prefers a method to a key, and `value[key]` a key to a method. What is missing is undefined.
Value get_attribute(const Value& value, std::string_view name);
Value get_item(const Value& value, const Value& key);

// `value[start:stop:step]`, each of which may be absent.
Value slice(const Value& value, const Value& start, const Value& stop, const Value& step);

// Stable, in either direction.
Items sorted(const Items& items, const std::function<Value(const Value&)>& key, bool descending = false);

}  // namespace scoria::jinja
