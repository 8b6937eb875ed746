#pragma once

#include <string>
#include <string_view>

namespace scoria::grammar {

// A pattern whose matches all have the format. It may leave out rare spellings, such as leap seconds and quoted
// mailboxes. Throws ErrorKind::unsupported for a name that it does not know.
std::string format_pattern(std::string_view name);

}  // namespace scoria::grammar
