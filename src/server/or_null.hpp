#pragma once

#include <string>

#include "base/json.hpp"

namespace scoria::server {

inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace scoria::server
