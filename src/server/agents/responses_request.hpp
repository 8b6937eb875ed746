#pragma once

#include <map>
#include <string>

#include "server/request_body.hpp"

namespace scoria::server {

// A tool as its client knows it. The model sees them all as functions, in one flat list.
struct ClientTool {
  std::string name;
  std::string space;       // its namespace, if it has one
  bool is_custom = false;  // it takes one text, which the model writes as the argument kCustomInput
};

inline constexpr const char* kCustomInput = "input";

// Rewrites a request for a response as a chat request. Returns its tools, by the names that the model sees.
std::map<std::string, ClientTool> translate_responses_request(RequestBody& body);

}  // namespace scoria::server
