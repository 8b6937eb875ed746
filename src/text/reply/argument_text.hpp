// From the notations in which models write arguments to JSON text, a byte at a time. All append to `json`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "text/reply/json_types.hpp"

namespace scoria {

// As a byte within a JSON string.
void append_escaped(char byte, std::string& json);
void append_quoted(std::string_view text, std::string& json);

// Copies an array or an object, and finds its end. It mends only line breaks and the like within strings.
class JsonCopier {
 public:
  void push(char byte, std::string& json);
  bool in_string() const { return in_string_; }
  bool complete() const { return depth_ == 0; }

 private:
  std::ptrdiff_t depth_ = 0;
  bool in_string_ = false;
  bool after_backslash_ = false;
};

// Gemma 4's {key:[1,true,None]}, but for the strings between its quotes.
class GemmaObject {
 public:
  void push(char byte, std::string& json);
  // Before a quote, and where the text ends.
  void flush(std::string& json);
  bool complete() const { return copier_.complete(); }

 private:
  JsonCopier copier_;
  std::string word_;  // a key if a colon follows
};

// A value between tags: a string as it is, and anything else as JSON or as Python prints it.
class TaggedValue {
 public:
  TaggedValue() = default;
  explicit TaggedValue(JsonTypes types) : types_(types) {}

  void push(char byte, std::string& json);
  void finish(std::string& json);

 private:
  enum class Kind : std::uint8_t { blank, maybe_scalar, maybe_container, string, container };

  Kind kind_begun_by(char byte) const;

  JsonTypes types_;
  Kind kind_ = Kind::blank;
  std::string held_;  // until the kind is certain
  JsonCopier copier_;
};

}  // namespace scoria
