#pragma once

#include <filesystem>

namespace scoria::hub {

// Whether weights or JSON are not even that: cut off, say, or overwritten. It reads no tensor. A file that its user has
// edited passes, and so does a flipped bit in a tensor.
bool is_malformed(const std::filesystem::path& path);

}  // namespace scoria::hub
