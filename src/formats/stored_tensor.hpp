#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.hpp"
#include "quant/weight_type.hpp"

namespace scoria {

// A tensor as its file names and stores it, whether or not scoria can run its type.
struct StoredTensor {
  std::string name;
  std::vector<std::int64_t> shape;  // outermost first, as PyTorch prints it
  std::string type_name;
  const WeightType* type = nullptr;  // null if scoria cannot decode it
  std::span<const std::byte> bytes;  // inside `file`; empty if not even the type's size is known
  std::shared_ptr<const MappedFile> file;
};

}  // namespace scoria
