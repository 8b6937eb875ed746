// How models mark up the parts of a reply. A format is a table for ReplyParser: which marker leads from where to where.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace scoria {

enum class ReplyPart : std::uint8_t {
  opening,          // only white space so far; text that is no marker begins the answer
  gap,              // between two parts; as the opening, whose markers hold here too
  header,           // says what the next part is, and is not shown
  reasoning,        // shown apart from the answer
  enclosed_answer,  // a marker began it, and one may end it
  answer,           // runs to the end, so that it may quote any marker
};

struct ReplyMarker {
  ReplyPart from;
  std::string_view text;  // whichever tokens spell it
  ReplyPart to;
};

struct CallSyntax;

// By default, replies are all answer.
struct ReplyFormat {
  std::span<const ReplyMarker> markers;
  const CallSyntax* calls = nullptr;

  bool has_tool_calls() const { return calls != nullptr; }
};

// The format whose markers a chat template mentions.
ReplyFormat find_reply_format(std::string_view template_source);

}  // namespace scoria
