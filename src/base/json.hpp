#pragma once

#include <nlohmann/json.hpp>
#include <scoria/error.hpp>
#include <string>
#include <string_view>

#include "base/json_fwd.hpp"

namespace scoria {

inline constexpr int kMaxJsonDepth = 128;

// Takes linear time, also for big objects. A repeated key keeps its first place and its last value, as in Python.
// Errors have the given kind, and begin with `origin`: a quoted path, or "The request".
Json parse_json(std::string_view text, std::string_view origin, ErrorKind kind = ErrorKind::bad_file);

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

}  // namespace scoria
