#include "server/request_body.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/display.hpp"

namespace scoria::server {

RequestBody::RequestBody(std::string_view text) : json_(parse_json(text, "The request", ErrorKind::invalid_argument)) {
  Field(&json_, "").object();
}

Field RequestBody::operator[](std::string_view key) {
  read_.push_back(key);
  return Field(&json_, "")[key];
}

Field RequestBody::either(std::string_view key, std::string_view other) {
  Field first = (*this)[key];
  Field second = (*this)[other];
  return first.present() || !second.present() ? std::move(first) : std::move(second);
}

std::string RequestBody::unread() const {
  constexpr std::size_t kMostNames = 8;
  constexpr std::size_t kLongestName = 40;
  std::vector<std::string> names;
  for (const auto& [key, value] : json_.items()) {
    if (!value.is_null() && std::ranges::count(read_, key) == 0) names.push_back(in_quotes(key, kLongestName));
    if (names.size() == kMostNames) break;
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<TokenId> read_tokens(const Field& field, int vocabulary) {
  if (!field.is_array()) field.reject("an array of token ids");
  std::vector<TokenId> tokens;
  for (const Json& id : field.json()) {
    if (!id.is_number_unsigned() || id.get<std::uint64_t>() >= static_cast<std::uint64_t>(vocabulary)) {
      Field(&id, fmt::format("{}[{}]", field.path(), tokens.size()))
          .reject(fmt::format("a token id from 0 to {}", vocabulary - 1));
    }
    tokens.push_back(id.get<TokenId>());
  }
  return tokens;
}

std::vector<Field> at_most(const Field& field, std::size_t most) {
  if (field.is_array() && field.json().size() > most) field.reject(fmt::format("an array of at most {} items", most));
  return field.elements();
}

std::vector<Field> list_texts(const Field& field, std::size_t most) {
  if (field.is_string()) return {field};
  if (!field.is_array() || field.json().empty()) field.reject("a string, an array of token ids, or an array of those");
  return field.json().front().is_number() ? std::vector{field} : at_most(field, most);
}

}  // namespace scoria::server
