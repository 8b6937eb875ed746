// From the JSON of a chat request to the variables of a template.
#pragma once

#include "base/json_fwd.hpp"
#include "text/jinja/value.hpp"

namespace scoria {

// Templates disagree on the form of an assistant's message that calls tools.
struct ToolCallForm {
  bool arguments_as_text = false;  // JSON in a string, rather than an object
  bool null_content = false;       // none, rather than "", if the message has no content
};

// Checks the request's shape, and adds to `variables`. All text has the given origin, except for the roles.
void add_request_variables(const Json& request, ToolCallForm form, Origin origin, jinja::Dict& variables);

bool has_tools(const Json& request);

}  // namespace scoria
