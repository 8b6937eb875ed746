#pragma once

#include <string_view>

#include "trust/identity.hpp"

namespace scoria::trust {

// Whether `bytes` hold the very text of the file that was hashed, but with other line ends, another last line break or
// in another encoding. That is what an editor, or Git on Windows, makes of a file that nobody meant to change.
bool is_resaved(std::string_view bytes, const HashedPart& original);

}  // namespace scoria::trust
