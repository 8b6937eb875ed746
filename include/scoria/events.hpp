#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace scoria {

// The next piece of a reply: whole UTF-8 characters, and never empty.
struct TextEvent {
  std::string text;
};

// Likewise, of what the model thinks before it answers. Only with ReplyOptions::separate_reasoning.
struct ReasoningEvent {
  std::string text;
};

enum class FinishReason {
  stop,    // the model ended its reply
  length,  // max_tokens or the end of the context was reached
  cancelled,
};

// The last event of a reply.
struct FinishEvent {
  FinishReason reason = FinishReason::stop;
  int prompt_tokens = 0;
  int cached_tokens = 0;          // those of the prompt that did not have to be computed again
  int generated_tokens = 0;       // counts the token that ended the reply
  double prompt_seconds = 0;      // from the request to the first token
  double generation_seconds = 0;  // from the first token to the last
  std::uint64_t seed = 0;
  std::string receipt;      // with EngineOptions::audit, the signed record and its salt, as JSON
  int drafted_tokens = 0;   // that speculation guessed
  int accepted_tokens = 0;  // of those, the right ones: each saved a step
};

// Later versions add kinds: pick out those you want with std::get_if.
using Event = std::variant<TextEvent, FinishEvent, ReasoningEvent>;

}  // namespace scoria
