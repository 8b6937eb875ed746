#pragma once

#include <string_view>

namespace scoria::quantize {

// As POSIX's fnmatch(), which Windows lacks: `*`, `?`, `[...]` with ranges, classes and `!`, and `\` to escape.
bool matches_wildcards(std::string_view pattern, std::string_view name);

}  // namespace scoria::quantize
