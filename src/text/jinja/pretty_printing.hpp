#pragma once

#include "text/jinja/value.hpp"

namespace scoria::jinja {

// Python's pprint: repr() with sorted keys, on lines of 80 characters.
MarkedText pretty_repr(const Value& value);

}  // namespace scoria::jinja
