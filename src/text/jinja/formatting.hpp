// The common part of Python's two ways to fill in a pattern. The rest is a Fault.
#pragma once

#include "text/jinja/arguments.hpp"
#include "text/jinja/value.hpp"

namespace scoria::jinja {

// `pattern % values`: %s, %r, %d, %i, %f and %%, with a (key), the flags - and 0, a width and a precision.
MarkedText percent_format(const MarkedText& pattern, const Value& values);

// `pattern.format(...)`: {}, {0}, {name}, {{ and }}.
MarkedText brace_format(const MarkedText& pattern, const Arguments& arguments);

}  // namespace scoria::jinja
