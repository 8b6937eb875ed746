#include "formats/json_fields.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/diagnosis.hpp"

namespace scoria {
namespace {

// Scripts that compute a size often write it as 4096.0.
std::optional<std::int64_t> whole_number(const Json& value) {
  if (value.is_number_unsigned() && !std::in_range<std::int64_t>(value.get<std::uint64_t>())) return std::nullopt;
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (!value.is_number_float()) return std::nullopt;
  const auto number = value.get<double>();
  if (std::fabs(number) > 0x1p53 || number != std::trunc(number)) return std::nullopt;
  return static_cast<std::int64_t>(number);
}

}  // namespace

std::string describe(const Json& value) {
  constexpr std::size_t kLimit = 60;
  if (value.is_string()) return in_quotes(value.get_ref<const std::string&>(), kLimit);
  const std::string text = value.dump(-1, ' ', /*ensure_ascii=*/true);
  return text.size() > kLimit ? text.substr(0, kLimit) + "..." : text;
}

std::string quote_non_finite_numbers(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>({"NaN", "Infinity", "-Infinity"});
  std::string result;
  std::size_t copied = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (text[i] == '\\') ++i;
    if (in_string || i < copied || i == text.size()) continue;
    for (const std::string_view word : kWords) {
      if (text[i] != word.front() || !text.substr(i).starts_with(word)) continue;
      result += fmt::format("{}\"{}\"", text.substr(copied, i - copied), word);
      copied = i + word.size();
    }
  }
  return result.append(text.substr(copied));
}

JsonFields::JsonFields(Json document, std::string origin)
    : object_(std::make_shared<const Json>(std::move(document))), origin_(std::move(origin)) {
  if (!object_->is_object()) {
    fail(ErrorKind::bad_file, "{} holds {} in place of a JSON object. Correct it, or download it again.", origin_,
         describe(*object_));
  }
}

const Json* JsonFields::find(std::string_view key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

std::optional<bool> JsonFields::boolean(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_boolean()) reject(key, "true or false");
  return value->get<bool>();
}

std::optional<std::int64_t> JsonFields::integer(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  const auto number = whole_number(*value);
  if (!number) reject(key, "a whole number");
  return number;
}

std::optional<double> JsonFields::number(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number()) reject(key, "a number");
  return value->get<double>();
}

std::optional<std::string_view> JsonFields::string(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) reject(key, "a string");
  return value->get_ref<const std::string&>();
}

std::optional<JsonFields> JsonFields::object(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (!value->is_object()) reject(key, "an object");
  JsonFields nested = *this;
  nested.object_ = {object_, value};
  return nested;
}

std::vector<std::int64_t> JsonFields::integers(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return {};
  std::vector<std::int64_t> numbers;
  for (const Json& element : *value) {  // a number iterates as a list of itself
    const auto number = whole_number(element);
    if (!number || value->is_object()) reject(key, "a whole number or a list of them");
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<double> JsonFields::numbers(std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_array() || !std::ranges::all_of(*value, &Json::is_number)) reject(key, "a list of numbers");
  return value->get<std::vector<double>>();
}

void JsonFields::accept_only(const Json& accepted) const {
  for (const auto& [key, values] : accepted.items()) {
    const Json* value = find(key);
    if (value != nullptr && std::find(values.begin(), values.end(), *value) == values.end()) {
      fail_unimplemented(origin_, key, describe(*value));
    }
  }
}

void JsonFields::reject(std::string_view key, std::string_view expected) const {
  const std::string found = object_->contains(key) ? describe(object_->at(key)) : "missing";
  fail(ErrorKind::bad_file, "In {}, {} is {}, but must be {}. Correct it, or download the file again.", origin_,
       in_quotes(key), found, expected);
}

}  // namespace scoria
