// GGUF files, versions 2 and 3.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/mapped_file.hpp"
#include "formats/gguf_metadata.hpp"
#include "formats/stored_tensor.hpp"

namespace scoria {

struct GgufFile {
  std::shared_ptr<const MappedFile> file;
  GgufMetadata metadata;
  std::vector<StoredTensor> tensors;
};

// Reads one file, and checks that every tensor lies inside it.
GgufFile read_gguf(const std::filesystem::path& path);

}  // namespace scoria
