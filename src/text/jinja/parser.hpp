#pragma once

#include <string_view>

#include "text/jinja/syntax.hpp"

namespace scoria::jinja {

// Throws a SyntaxFault.
Body parse(std::string_view source);

}  // namespace scoria::jinja
