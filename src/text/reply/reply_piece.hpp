// What ReplyParser makes of a reply.
#pragma once

#include <scoria/events.hpp>
#include <string>
#include <variant>

namespace scoria {

struct ToolCallPiece {
  int index = 0;          // counts the reply's calls
  std::string name;       // whole, and only in a call's first piece
  std::string arguments;  // the next fragment of JSON text
};

using ReplyPiece = std::variant<TextEvent, ReasoningEvent, ToolCallPiece>;

}  // namespace scoria
