#pragma once

namespace scoria {

// The types that a value may have.
struct JsonTypes {
  bool string = false;
  bool null = false;
  bool boolean = false;
  bool number = false;
  bool container = false;  // an array or an object

  bool operator==(const JsonTypes&) const = default;

  JsonTypes& operator|=(const JsonTypes& other) {
    return *this = {string || other.string, null || other.null, boolean || other.boolean, number || other.number,
                    container || other.container};
  }
};

inline constexpr JsonTypes kAnyJsonType{true, true, true, true, true};

}  // namespace scoria
