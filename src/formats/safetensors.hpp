#pragma once

#include <filesystem>
#include <vector>

#include "formats/stored_tensor.hpp"

namespace scoria {

// Reads one file, and checks that every tensor lies inside it.
std::vector<StoredTensor> read_safetensors(const std::filesystem::path& path);

}  // namespace scoria
