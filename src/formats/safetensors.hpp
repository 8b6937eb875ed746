#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "formats/stored_tensor.hpp"

namespace scoria {

// Without parsing the header, which takes seconds for too many. It misses tensors whose keys are written with escapes.
std::size_t count_safetensors(const MappedFile& file);

// Reads one file, and checks that every tensor lies inside it.
std::vector<StoredTensor> read_safetensors(const std::shared_ptr<const MappedFile>& file);

}  // namespace scoria
