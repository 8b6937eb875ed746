// From the JSON of a chat request to the variables of a template.
#pragma once

#include "base/json_fwd.hpp"
#include "text/chat/request_form.hpp"
#include "text/jinja/value.hpp"

namespace scoria {

// Checks the request's shape, and adds to `variables`. All text has the given origin, except for the roles.
void add_request_variables(const Json& request, const RequestForm& form, Origin origin, jinja::Dict& variables);

bool has_tools(const Json& request);

}  // namespace scoria
