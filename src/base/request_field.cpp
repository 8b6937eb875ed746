#include "base/request_field.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/display.hpp"
#include "base/json.hpp"

namespace scoria {

bool Field::present() const {
  return json_ != nullptr && !json_->is_null();
}

bool Field::is_string() const {
  return present() && json_->is_string();
}

bool Field::is_array() const {
  return present() && json_->is_array();
}

bool Field::is_object() const {
  return present() && json_->is_object();
}

const Json& Field::object() const {
  if (!is_object()) reject("an object");
  return *json_;
}

const std::string& Field::string() const {
  if (!is_string()) reject("a string");
  return json_->get_ref<const std::string&>();
}

std::optional<bool> Field::flag() const {
  if (!present()) return std::nullopt;
  if (!json_->is_boolean()) reject("true or false");
  return json_->get<bool>();
}

std::optional<float> Field::number(float least, float most) const {
  if (!present()) return std::nullopt;
  const float value = json_->is_number() ? json_->get<float>() : NAN;
  if (!(value >= least && value <= most)) reject(fmt::format("a number from {} to {}", least, most));
  return value;
}

std::optional<int> Field::integer(int least, int most) const {
  if (!present()) return std::nullopt;
  const double value = json_->is_number() ? json_->get<double>() : NAN;
  if (!(value >= least && value <= most && value == std::floor(value))) {
    reject(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(value);
}

std::vector<Field> Field::elements() const {
  std::vector<Field> fields;
  if (!present()) return fields;
  if (!is_array()) reject("an array");
  for (const Json& element : *json_) fields.emplace_back(&element, fmt::format("{}[{}]", path_, fields.size()));
  return fields;
}

Field Field::operator[](std::string_view key) const {
  const auto member = object().find(key);
  return {member == json_->end() ? nullptr : &*member, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key)};
}

void Field::reject(std::string_view expected) const {
  const std::string subject = path_.empty() ? "The request" : "In the request, " + path_;
  throw FieldError(path_, fmt::format("{} is {}. It must be {}.", subject, shown(), expected));
}

std::string Field::shown() const {
  if (!present()) return "missing";
  if (is_string()) return in_quotes(string(), 60);
  if (is_array()) return json_->empty() ? "empty" : "an array";
  return is_object() ? "an object" : json_->dump();
}

}  // namespace scoria
