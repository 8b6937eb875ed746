// How models mark up the parts of a reply.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "text/marked_text.hpp"
#include "text/reply/marker.hpp"

namespace scoria {

enum class ReplyPart : std::uint8_t {
  opening,          // only white space so far; text that is no marker begins the answer
  gap,              // between two parts; as the opening, whose markers hold here too
  header,           // says what the next part is, and is not shown
  reasoning,        // shown apart from the answer
  enclosed_answer,  // a marker began it, and one may end it
  answer,           // runs to the end, so that it may quote any marker but that of a call
};

using ReplyMarker = Marker<ReplyPart>;

// Whether a marker that leads from `from` counts in `part`.
inline bool holds_in(ReplyPart from, ReplyPart part) {
  return from == part || (from == ReplyPart::opening && part == ReplyPart::gap);
}

// For a reply that is a series of messages, each with a header. The prompt ends with the first `start`.
struct MessageHeaders {
  std::string_view start;
  std::string_view remark;  // to the user, before a call
  std::string_view answer;
};

struct CallSyntax;

// By default, replies are all answer.
struct ReplyFormat {
  std::span<const ReplyMarker> markers;
  const MessageHeaders* headers = nullptr;
  const CallSyntax* calls = nullptr;

  bool has_tool_calls() const { return calls != nullptr; }

  // Empty if the format has none.
  std::string_view marker_between(ReplyPart from, ReplyPart to) const;

  // The last marker of the prompt may already have opened or closed the reasoning.
  ReplyPart first_part(const MarkedText& prompt) const;
};

// The format whose markers a chat template mentions.
ReplyFormat find_reply_format(std::string_view template_source);

}  // namespace scoria
