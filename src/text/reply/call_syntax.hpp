// How models write tool calls: all that CallParser reads, and the usual spelling, which a grammar demands.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "text/reply/marker.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

enum class CallPart : std::uint8_t {
  outside,
  frame,  // in a call, where only markers and white space may stand
  tail,   // likewise, after a call
  name,
  aside,  // of no use to the caller, such as an id that the model made up
  // Arguments as one object, whose first brace ends the marker and whose last ends the part:
  json,
  gemma,
  gemma_string,
  // Arguments one by one, between tags:
  key,
  value,
};

using CallMarker = Marker<CallPart>;

// open before_name NAME after_name ARGUMENTS after_arguments [next NAME after_name ARGUMENTS after_arguments]... close
struct CallSpelling {
  std::string_view open;
  std::string_view before_name;
  std::string_view after_name;
  std::string_view after_arguments;
  std::string_view next;  // empty if a reply has one call at most
  std::string_view close;
};

// before_key KEY after_key padding VALUE padding after_value padding
struct ArgumentTags {
  std::string_view before_key;
  std::string_view after_key;
  std::string_view after_value;
  std::string_view padding;
};

enum class CallPlace : std::uint8_t {
  anywhere,  // also after some of the answer
  header,    // where a message begins
  unmarked,  // likewise, and only a tool's name tells it from an answer in JSON
};

inline constexpr std::string_view kGemmaQuote = R"(<|"|>)";

struct CallSyntax {
  std::vector<CallMarker> markers;
  std::vector<CallSpelling> spellings;
  CallPlace place = CallPlace::anywhere;
  CallPart after_object = CallPart::frame;  // where the arguments' last brace leads
  bool gemma_notation = false;              // for JSON: keys are bare, and strings stand unescaped between kGemmaQuote
  std::optional<ArgumentTags> tags;
};

// The syntax that a chat template mentions, or null.
const CallSyntax* find_call_syntax(std::string_view template_source);

// The syntax for one reply of a model whose own is `native` (maybe null). Null if the rules allow no call.
const CallSyntax* call_syntax_under(const ReplyRules& rules, const CallSyntax* native);

// Whether every syntax can spell a tool of this name.
bool is_tool_name(std::string_view text);

}  // namespace scoria
