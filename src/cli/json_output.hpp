#pragma once

#include "base/json.hpp"
#include "cli/terminal.hpp"

namespace scoria::cli {

// In ASCII, so that no terminal takes a part of it for a command. Bytes that are not UTF-8 become U+FFFD.
inline void print_json(const Json& value) {
  print_result(value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

}  // namespace scoria::cli
