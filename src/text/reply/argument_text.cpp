#include "text/reply/argument_text.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "base/json.hpp"
#include "text/reply/marker.hpp"

namespace scoria {
namespace {

bool is_one_of(char byte, std::string_view bytes) {
  return bytes.find(byte) != std::string_view::npos;
}

bool is_control(char byte) {
  return static_cast<unsigned char>(byte) < ' ';
}

std::string_view trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
  return text.empty() ? text : text.substr(text.find_first_not_of(kWhiteSpace));
}

// The JSON for a value of one of these types that is no string, if the text is one.
std::optional<std::string_view> literal(std::string_view text, JsonTypes types) {
  if (types.null && (text == "null" || text == "None")) return "null";
  if (types.boolean && (text == "true" || text == "True")) return "true";
  if (types.boolean && (text == "false" || text == "False")) return "false";
  if (text.empty()) return std::nullopt;
  const bool fits =
      (types.number && is_one_of(text[0], "-0123456789")) || (types.container && is_one_of(text[0], "[{"));
  // The library takes a zero byte for the end of the text.
  return fits && !is_one_of('\0', text) && Json::accept(text) ? std::optional(text) : std::nullopt;
}

void append_value(std::string_view text, JsonTypes types, std::string& json) {
  if (const auto value = literal(trimmed(text), types)) {
    json += *value;
  } else {
    append_quoted(text, json);
  }
}

}  // namespace

void append_escaped(char byte, std::string& json) {
  constexpr std::string_view kSpecial = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  if (const std::size_t at = kSpecial.find(byte); at != std::string_view::npos) {
    json += {'\\', kLetters[at]};
  } else if (is_control(byte)) {
    json += fmt::format("\\u{:04x}", int{byte});
  } else {
    json += byte;
  }
}

void append_quoted(std::string_view text, std::string& json) {
  json += '"';
  for (const char byte : text) append_escaped(byte, json);
  json += '"';
}

void JsonCopier::push(char byte, std::string& json) {
  const bool is_escaped = std::exchange(after_backslash_, false);
  if (in_string_ && is_control(byte)) {
    if (is_escaped) json += '\\';  // so that the backslash stands for itself
    return append_escaped(byte, json);
  }
  json += byte;
  if (is_escaped) return;
  if (byte == '"') {
    in_string_ = !in_string_;
  } else if (in_string_) {
    after_backslash_ = byte == '\\';
  } else {
    depth_ += int{is_one_of(byte, "[{")} - int{is_one_of(byte, "]}")};
  }
}

void GemmaObject::push(char byte, std::string& json) {
  // Now and then the model writes a string as JSON does.
  const bool opens_string = byte == '"' && word_.empty();
  if (!copier_.in_string() && !opens_string && !is_one_of(byte, "{}[],:")) {
    if (!word_.empty() || !is_white_space(byte)) word_ += byte;
    return;
  }
  if (byte == ':' && !word_.empty()) append_quoted(trimmed(std::exchange(word_, {})), json);
  flush(json);
  copier_.push(byte, json);
}

void GemmaObject::flush(std::string& json) {
  if (!word_.empty()) append_value(trimmed(word_), kAnyJsonType, json);
  word_.clear();
}

void TaggedValue::push(char byte, std::string& json) {
  constexpr std::size_t kLongestScalar = 400;  // the digits of the largest double
  if (kind_ == Kind::string) return append_escaped(byte, json);
  if (kind_ == Kind::container) return copier_.push(byte, json);
  held_ += byte;
  if (kind_ == Kind::blank && !is_white_space(byte)) kind_ = kind_begun_by(byte);
  if (kind_ == Kind::maybe_scalar && held_.size() > kLongestScalar) kind_ = Kind::string;
  if (kind_ == Kind::string) json += '"';
  if (kind_ == Kind::string || kind_ == Kind::container) {
    for (const char held : std::exchange(held_, {})) push(held, json);
  }
}

void TaggedValue::finish(std::string& json) {
  if (kind_ == Kind::string) {
    json += '"';
  } else if (kind_ != Kind::container) {
    // Where no string is allowed, a value of the wrong type is closer to what the model meant than its text.
    append_value(held_, types_.string ? types_ : kAnyJsonType, json);
  }
}

TaggedValue::Kind TaggedValue::kind_begun_by(char byte) const {
  if (types_.container && is_one_of(byte, "[{")) return types_.string ? Kind::maybe_container : Kind::container;
  const bool only_string = types_ == JsonTypes{.string = true};
  return !only_string && is_one_of(byte, "-0123456789tTfFnN") ? Kind::maybe_scalar : Kind::string;
}

}  // namespace scoria
