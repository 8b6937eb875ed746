// What a tool's schema says of its parameters, for the syntaxes in which a string looks like any other value.
#pragma once

#include <string_view>

#include "base/json_fwd.hpp"

namespace scoria {

struct JsonTypes {
  bool string = false;
  bool null = false;
  bool boolean = false;
  bool number = false;
  bool container = false;  // an array or an object

  bool operator==(const JsonTypes&) const = default;
};

inline constexpr JsonTypes kAnyJsonType{true, true, true, true, true};

// What `schema` refers to within `root` by "$ref", or else itself.
const Json& referred_schema(const Json& schema, const Json& root);

// All of them, if the schema does not say. It lies within `root`.
JsonTypes allowed_types(const Json& schema, const Json& root);

// `parameters` may be null.
JsonTypes parameter_types(const Json* parameters, std::string_view key);

}  // namespace scoria
