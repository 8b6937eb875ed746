// Python's values, as far as templates use them. All but objects and generators are immutable, and copies share their
// contents.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "text/jinja/limits.hpp"
#include "text/marked_text.hpp"

namespace scoria::jinja {

class Dict;
class Object;
class TextBuilder;
class Value;
struct Arguments;

using Items = std::vector<Value>;

enum class ListKind : std::uint8_t {
  list,
  tuple,
  generator,  // what `map` or `select` gives: true even when empty, and used up by reading
  // The views of a dict, which have a length but no positions:
  dict_keys,
  dict_values,
  dict_items,
};

class Value {
 public:
  Value() = default;  // undefined
  static Value undefined(std::string_view name);
  static Value none();

  // Templates, so that neither a pointer nor an integer becomes a bool.
  template <std::integral T>
  Value(T number) : data_(static_cast<std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>>(number)) {}
  Value(double number) : data_(number) {}
  Value(MarkedText text);
  Value(std::string_view text, Origin origin);
  Value(Items items, ListKind kind = ListKind::list);
  Value(Dict dict);
  Value(std::shared_ptr<Object> object) : data_(std::move(object)) {}

  bool is_undefined() const { return holds<Undefined>(); }
  bool is_none() const { return holds<None>(); }
  bool is_absent() const { return is_undefined() || is_none(); }
  bool is_bool() const { return holds<bool>(); }
  bool is_integer() const { return is_bool() || holds<std::int64_t>(); }  // as in Python, a bool is one
  bool is_float() const { return holds<double>(); }
  bool is_number() const { return is_integer() || is_float(); }
  bool is_text() const { return holds<std::shared_ptr<TextBuilder>>() || is_markup(); }
  bool is_markup() const { return holds<Markup>(); }  // see markup.hpp
  bool is_list() const { return holds<std::shared_ptr<List>>(); }
  bool is_list(ListKind kind) const { return is_list() && list_kind() == kind; }
  bool is_sequence() const { return is_list(ListKind::list) || is_list(ListKind::tuple); }
  bool is_dict() const { return holds<std::shared_ptr<const Dict>>(); }

  // These throw a Fault for a value of another type.
  std::int64_t integer() const;
  double number() const;
  const MarkedText& text() const;
  const std::string& string() const { return text().text(); }
  const Items& items() const;
  ListKind list_kind() const;
  const Dict& dict() const;
  // The same string, as markup or not.
  Value with_markup(bool markup) const;
  // The first `count` items, or all. Those of a generator are then gone.
  Items read_items(std::size_t count = SIZE_MAX) const;
  // Adds a plain string to a plain string, or a list to a list, in place. False for other types, and if a copy shares
  // the contents and would see the change.
  bool try_append(const Value& more);
  // Null for a value of another type.
  Object* object() const;

  // Nothing for a value that is absent, as an optional argument may be.
  std::optional<std::string_view> optional_string() const;
  std::int64_t integer_or(std::int64_t fallback) const { return is_absent() ? fallback : integer(); }

  bool truthy() const;
  std::string_view type_name() const;  // "a string"
  int depth() const;                   // 0 for a value that holds no others

  // Throws a Fault that names the variable or key, if this value is undefined.
  void require_defined() const;
  // Throws a Fault: `expected` ("a string") was needed in this value's place.
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  struct Undefined {
    std::shared_ptr<const TextBuilder> name;  // may be null
  };
  struct None {};
  struct Markup {
    std::shared_ptr<TextBuilder> text;
  };
  struct List;

  template <typename T>
  bool holds() const {
    return std::holds_alternative<T>(data_);
  }
  const List& list() const;
  const std::shared_ptr<TextBuilder>& shared_text() const;

  std::variant<Undefined, None, bool, std::int64_t, double, std::shared_ptr<TextBuilder>, Markup, std::shared_ptr<List>,
               std::shared_ptr<const Dict>, std::shared_ptr<Object>>
      data_;
};

// Python's ==. The origin of text plays no part.
bool equal(const Value& a, const Value& b);

bool can_be_key(const Value& value);

// Keeps its keys in the order in which they came.
class Dict {
 public:
  using Entry = std::pair<Value, Value>;

  void reserve(std::size_t keys) { entries_.reserve(keys); }
  void set(const Value& key, Value value);
  void set(std::string_view trusted_key, Value value) { set(Value(trusted_key, Origin::trusted), std::move(value)); }

  // Null if the key is absent.
  const Value* find(const Value& key) const;
  const Value* find(std::string_view key) const;

  const std::vector<Entry>& entries() const { return entries_; }
  int depth() const { return depth_; }

 private:
  std::optional<std::size_t> position(const Value& key) const;
  std::optional<std::size_t> position(std::string_view key) const;

  std::vector<Entry> entries_;
  std::map<std::string_view, std::size_t> later_text_keys_;  // past the first few, as views of the keys' shared text
  int depth_ = 1;
  HeldMemory memory_{sizeof(Dict)};
};

// A value with an identity: a function, a namespace, a loop or a cycler.
class Object {
 public:
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual Value attribute(std::string_view name) { return Value::undefined(name); }
  virtual bool is_callable() const { return false; }
  // Only if it is callable.
  virtual Value call(const Arguments& /*arguments*/) { return {}; }
  // Of the values that it keeps alive.
  virtual int depth() const { return 0; }
};

}  // namespace scoria::jinja
