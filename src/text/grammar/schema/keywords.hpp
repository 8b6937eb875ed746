// The keywords that constrain a value. Any other is an annotation.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/json_fwd.hpp"

namespace scoria::grammar {

// A set of these bits.
using Types = unsigned;

enum Type : Types {
  kNull = 1,
  kBoolean = 2,
  kInteger = 4,
  kFraction = 8,
  kNumber = kInteger | kFraction,
  kString = 16,
  kArray = 32,
  kObject = 64,
  kAnyType = 127,
};

Types type_of(const Json& value);

// What a valid "type" allows.
Types named_types(const Json& names);

struct Keyword {
  // What a keyword's value has to be.
  struct Form {
    std::string_view description;
    bool (*holds_for)(const Json& value);
  };

  std::string_view name;
  const Form* form = nullptr;  // none if scoria cannot enforce it,
  Types affects = kAnyType;    // which matters only for values of these types
};

const Keyword* find_keyword(std::string_view name);

}  // namespace scoria::grammar
