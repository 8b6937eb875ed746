#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"

namespace scoria {

// A value as messages show it: on one line, and short.
std::string describe(const Json& value);

// Python writes NaN, Infinity and -Infinity into JSON, which has no such numbers. This puts them in quotes, so that a
// file fails only if a setting that scoria reads has one.
std::string quote_non_finite_numbers(std::string_view text);

// Typed access to an object in a model's JSON file. A key that is absent or null gives nothing; a value of another type
// is an error that names the file and the key. Copies, and nested objects, share the document and keep it alive.
class JsonFields {
 public:
  // `origin` is the file's quoted path.
  JsonFields(Json document, std::string origin);

  const Json& json() const { return *object_; }
  const std::string& origin() const { return origin_; }

  const Json* find(std::string_view key) const;

  std::optional<bool> boolean(std::string_view key) const;
  std::optional<std::int64_t> integer(std::string_view key) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string_view> string(std::string_view key) const;
  std::optional<JsonFields> object(std::string_view key) const;
  std::vector<std::int64_t> integers(std::string_view key) const;  // one, or a list
  std::vector<double> numbers(std::string_view key) const;         // a list

  // `accepted` lists, for some keys, the values that scoria implements. Throws for any other.
  void accept_only(const Json& accepted) const;

  // Throws: the key should hold `expected` ("a list of strings"), and is absent or holds something else.
  [[noreturn]] void reject(std::string_view key, std::string_view expected) const;

 private:
  std::shared_ptr<const Json> object_;
  std::string origin_;
};

}  // namespace scoria
