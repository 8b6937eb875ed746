// What a request allows a reply to be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"

namespace scoria {

inline constexpr std::size_t kMaxToolNameBytes = 1024;

struct Tool {
  std::string name;
  std::shared_ptr<const Json> parameters;  // a JSON schema; may be null
  bool strict = false;
};

// To force one tool, make it the only one, and require a call.
enum class ToolChoice : std::uint8_t { none, automatic, required };

struct ReplyRules {
  std::vector<Tool> tools;
  ToolChoice choice = ToolChoice::automatic;
  bool parallel_calls = true;
  std::shared_ptr<const Json> answer_schema;  // null for free text
  bool strict_answer = false;
};

}  // namespace scoria
