#include "text/grammar/schema/document.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "base/json.hpp"
#include "text/grammar/spelling.hpp"

namespace scoria::grammar {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool escaped = text[at] == '%' && at + 2 < text.size() && hex_digit(text[at + 1]) && hex_digit(text[at + 2]);
    bytes += escaped ? static_cast<char>(*hex_digit(text[at + 1]) * 16 + *hex_digit(text[at + 2])) : text[at];
    at += escaped ? 2 : 0;
  }
  return bytes;
}

// A JSON pointer writes "~" as "~0", and "/" as "~1".
std::string unescaped(std::string_view step) {
  std::string name;
  for (std::size_t at = 0; at < step.size(); ++at) {
    const std::string_view pair = step.substr(at, 2);
    name += pair == "~1" ? '/' : step[at];
    if (pair == "~0" || pair == "~1") ++at;
  }
  return name;
}

}  // namespace

const Json* SchemaDocument::find(std::string_view reference) {
  if (!reference.starts_with('#')) return nullptr;
  const std::string pointer = percent_decoded(reference.substr(1));
  const Json* found = &root_;
  for (std::string_view rest = pointer; !rest.empty();) {
    const std::size_t end = std::min(rest.find('/', 1), rest.size());
    found = rest.starts_with('/') ? child(*found, unescaped(rest.substr(1, end - 1))) : nullptr;
    if (found == nullptr) return nullptr;
    rest.remove_prefix(end);
  }
  return found->is_object() || found->is_boolean() ? found : nullptr;
}

const Json* SchemaDocument::child(const Json& parent, std::string_view name) {
  if (parent.is_array()) {
    std::size_t index = 0;
    const char* last = std::to_address(name.end());
    const auto [end, error] = std::from_chars(std::to_address(name.begin()), last, index);
    return error == std::errc() && end == last && index < parent.size() ? &parent[index] : nullptr;
  }
  if (!parent.is_object()) return nullptr;
  auto& members = members_[&parent];
  if (members.empty()) {
    for (const auto& [key, value] : parent.get_ref<const Json::object_t&>()) members.emplace(key, &value);
  }
  const auto member = members.find(name);
  return member == members.end() ? nullptr : member->second;
}

}  // namespace scoria::grammar
