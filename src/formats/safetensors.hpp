#pragma once

#include <memory>
#include <vector>

#include "formats/stored_tensor.hpp"

namespace scoria {

// Reads one file, and checks that every tensor lies inside it.
std::vector<StoredTensor> read_safetensors(const std::shared_ptr<const MappedFile>& file);

}  // namespace scoria
