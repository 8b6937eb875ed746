// Reshapes a conversation as clients send it, where a template would refuse it or drop a part of it.
#pragma once

#include "text/jinja/value.hpp"

namespace scoria {

struct CallSpelling;

// What a template needs. By default, nothing.
struct ConversationForm {
  bool no_first_system = false;
  bool no_later_system = false;
  bool system_in_last_message = false;  // and so nowhere, unless the last is a user's
  bool alternating_roles = false;       // a user may not speak again before the assistant has answered
  bool one_call_per_message = false;
  bool nine_character_ids = false;
  bool reasoning_as_thinking = false;  // the key is "thinking", and a message with calls has that or content
  bool tools_in_system_message = false;
  const CallSpelling* calls_as_content = nullptr;  // if the template ignores "tool_calls"
};

// Changes "messages" in `variables`, which hold a request that has been checked.
void fit_conversation(const ConversationForm& form, jinja::Dict& variables);

}  // namespace scoria
