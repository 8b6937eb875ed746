// Markup is a string that Jinja takes for HTML: what `safe` and `escape` give. Text that is added to it gets escaped,
// and models were trained on the prompts that came of that.
#pragma once

#include "text/jinja/value.hpp"

namespace scoria::jinja {

// Markup as it is, and any other value as text with & < > " ' turned into entities.
Value escaped(const Value& value);

}  // namespace scoria::jinja
