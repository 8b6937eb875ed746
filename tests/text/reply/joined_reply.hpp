// A reply's pieces, joined as a client joins them.
#pragma once

#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "text/reply/reply_piece.hpp"

namespace scoria::test {

struct JoinedCall {
  std::string name;
  std::string arguments;

  bool operator==(const JoinedCall&) const = default;
};

struct JoinedReply {
  std::string reasoning;
  std::string answer;
  std::vector<JoinedCall> calls;

  bool operator==(const JoinedReply&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, const JoinedReply& reply) {
  out << "reasoning (" << reply.reasoning << "), answer (" << reply.answer << ")";
  for (const JoinedCall& call : reply.calls) out << ", " << call.name << "(" << call.arguments << ")";
  return out;
}

// Throws if a piece is empty or out of its place.
inline JoinedReply joined(const std::vector<ReplyPiece>& pieces) {
  JoinedReply reply;
  const auto append = [](const std::string& fragment, std::string& whole) {
    if (fragment.empty()) throw std::logic_error("A piece is empty.");
    whole += fragment;
  };
  for (const ReplyPiece& piece : pieces) {
    if (const auto* text = std::get_if<TextEvent>(&piece)) append(text->text, reply.answer);
    if (const auto* thought = std::get_if<ReasoningEvent>(&piece)) append(thought->text, reply.reasoning);
    if (const auto* call = std::get_if<ToolCallPiece>(&piece)) {
      if (!call->name.empty()) reply.calls.push_back({call->name, ""});
      if (call->index + 1 != std::ssize(reply.calls)) throw std::logic_error("A call has the wrong index.");
      append(call->arguments, reply.calls.back().arguments);
    }
  }
  return reply;
}

}  // namespace scoria::test
