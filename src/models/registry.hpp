#pragma once

#include <string_view>

#include "models/family.hpp"

namespace scoria::models {

struct Registered {
  const Family* family;
  const Variant* variant;
};

// These throw if no family has the name. `origin` is the quoted path of the file that gives it.
Registered find_model_type(std::string_view name, std::string_view origin);
Registered find_gguf_architecture(std::string_view name, std::string_view origin);

}  // namespace scoria::models
