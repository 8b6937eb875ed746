// Python's two ways to fill in a pattern. A pattern that is markup escapes what goes into it.
#pragma once

#include "text/jinja/arguments.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

// `pattern % values`
Value percent_format(const Value& pattern, const Value& values);

// `pattern.format(...)`
Value brace_format(const Value& pattern, const Arguments& arguments);

}  // namespace scoria::jinja
