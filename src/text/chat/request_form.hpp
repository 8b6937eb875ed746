// Finds out what a template expects of a request, by trying samples on it.
#pragma once

#include <functional>
#include <string>

#include "base/json_fwd.hpp"
#include "text/chat/conversation.hpp"

namespace scoria {

struct CallSyntax;

// Templates disagree on the form of an assistant's message that calls tools.
struct ToolCallForm {
  bool arguments_as_text = false;  // JSON in a string, rather than an object
  bool null_content = false;       // none, rather than "", if the message has no content
};

struct RequestForm {
  ToolCallForm calls;
  ConversationForm conversation;
};

// The template's prompt for a request in some form. Empty if the template refuses it.
using RenderSample = std::function<std::string(const Json& request, const RequestForm& form)>;

// `syntax` is that of the model's calls, or null.
RequestForm probe_request_form(const RenderSample& render, const CallSyntax* syntax);

}  // namespace scoria
