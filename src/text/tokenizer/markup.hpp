#pragma once

#include <string_view>

namespace scoria {

// Whether a token is a name in angle or square brackets, other than a tag of HTML. Models leave tokens such as </think>
// unmarked so that replies show them, but these structure a prompt as much as control tokens do.
bool is_markup(std::string_view text);

}  // namespace scoria
