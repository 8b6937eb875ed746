#include "server/request_body.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/byte_order_mark.hpp"
#include "base/display.hpp"
#include "server/http_error.hpp"
#include "server/parser_thread.hpp"

namespace scoria::server {
namespace {

constexpr std::size_t kManyValues = 100'000;  // about 6 MB, once parsed

// Without building any. An empty array or object counts twice.
std::size_t count_values(std::string_view json) {
  std::size_t count = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '\\') {
      ++at;
    } else if (json[at] == '"') {
      is_in_string = !is_in_string;
    } else if (!is_in_string && precedes_json_value(json[at])) {
      ++count;
    }
  }
  return count;
}

// A call's arguments come as JSON in a string, which is parsed later.
std::size_t count_values_in_arguments(const Json& json) {
  std::size_t count = 0;
  for (auto member = json.begin(); json.is_structured() && member != json.end(); ++member) {
    const bool is_arguments = json.is_object() && member->is_string() && member.key() == "arguments";
    count += is_arguments ? count_values(member->get_ref<const std::string&>()) : count_values_in_arguments(*member);
  }
  return count;
}

void check_value_count(std::size_t count) {
  if (count <= kMaxBodyValues) return;
  throw HttpError(413, "", fmt::format("The request has more than {} JSON values. Send fewer.", kMaxBodyValues));
}

}  // namespace

RequestBody::RequestBody(std::string_view text) {
  if (text.starts_with(kUtf16LittleEndianMark) || text.starts_with(kUtf16BigEndianMark)) {
    throw HttpError(400, "", "The request is UTF-16 text. Send it as UTF-8.");
  }
  const std::size_t values = count_values(text);
  check_value_count(values);
  const auto parse = [&] { return parse_json(text, "The request", ErrorKind::invalid_argument); };
  json_ = values < kManyValues ? parse() : on_parser_thread(parse);
  check_value_count(values + count_values_in_arguments(Field(&json_, "").object()));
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

const std::string& short_string(const Field& field, std::size_t most) {
  if (field.string().size() > most) field.reject(fmt::format("{} bytes or shorter", most));
  return field.string();
}

void check_length(const Field& field, std::size_t most) {
  if (field.is_array() && field.json().size() > most) field.reject(fmt::format("an array of at most {} items", most));
}

std::vector<Field> at_most(const Field& field, std::size_t most) {
  check_length(field, most);
  return field.elements();
}

std::vector<Field> list_texts(const Field& field, std::size_t most) {
  if (field.is_string()) return {field};
  if (!field.is_array() || field.json().empty()) field.reject("a string, an array of token ids, or an array of those");
  return field.json().front().is_number() ? std::vector{field} : at_most(field, most);
}

}  // namespace scoria::server
