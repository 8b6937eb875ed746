// Models in several GGUF files, named NAME-00001-of-00003.gguf and so on. A whole file is a model of one part.
#pragma once

#include <filesystem>

#include "formats/gguf.hpp"

namespace scoria {

// The first part holds the metadata.
GgufFile read_first_gguf_part(const std::filesystem::path& any_part);

// All parts, in their order.
WeightFiles read_gguf_parts(const GgufFile& first_part);

}  // namespace scoria
