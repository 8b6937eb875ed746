// Reads the JSON of a request, with errors that name the place.
#pragma once

#include <optional>
#include <scoria/error.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.hpp"

namespace scoria {

class FieldError : public Error {
 public:
  FieldError(std::string path, const std::string& message)
      : Error(ErrorKind::invalid_argument, message), path_(std::move(path)) {}

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A place in a request, such as messages[2].role. Null counts as absent. A wrong type throws a FieldError.
class Field {
 public:
  // `json` may be null, and must outlive the field.
  Field(const Json* json, std::string path) : json_(json), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  bool present() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  const Json& json() const { return *json_; }  // of one that is present
  const Json& object() const;
  const std::string& string() const;

  // These are empty if the field is absent.
  std::optional<bool> flag() const;
  std::optional<float> number(float least, float most) const;
  std::optional<int> integer(int least, int most) const;
  std::vector<Field> elements() const;

  Field operator[](std::string_view key) const;

  // "In the request, PATH is VALUE. It must be `expected`."
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  std::string shown() const;

  const Json* json_;
  std::string path_;
};

}  // namespace scoria
