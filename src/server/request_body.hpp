#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/request_field.hpp"
#include "base/token.hpp"

namespace scoria::server {

inline constexpr std::size_t kMaxBodyBytes = 32'000'000;
inline constexpr std::size_t kMaxBodyValues = 2'000'000;  // keys included; parsed, each takes up to 100 bytes

// Outside of strings, one of these stands before each key and value but the first.
inline bool precedes_json_value(char sign) {
  return sign == ',' || sign == ':' || sign == '[' || sign == '{';
}

// A request's JSON object. It remembers which fields a route has looked at, so that none is dropped unnoticed.
class RequestBody {
 public:
  explicit RequestBody(std::string_view text);

  // `key` must outlive the body, as a literal does.
  Field operator[](std::string_view key);

  // The first of two names for one setting that is present.
  Field either(std::string_view key, std::string_view other);

  Json& json() { return json_; }

  // The first few fields that are present and were never looked at, quoted. Empty if there is none.
  std::string unread() const;

 private:
  Json json_;
  std::vector<std::string_view> read_;
};

inline std::string text_or_empty(const Field& field) {
  return field.present() ? field.string() : "";
}

// An array of ids below `vocabulary`.
std::vector<TokenId> read_tokens(const Field& field, int vocabulary);

// Refuses a string of more than `most` bytes.
const std::string& short_string(const Field& field, std::size_t most);

// Refuses an array of more than `most` items.
void check_length(const Field& field, std::size_t most);

// As Field::elements(), but refuses more than `most` without visiting them.
std::vector<Field> at_most(const Field& field, std::size_t most);

// A string or an array of ids is one text, and an array of those is a batch.
std::vector<Field> list_texts(const Field& field, std::size_t most);

}  // namespace scoria::server
