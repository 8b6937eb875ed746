#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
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

  // The product of the shape. Throws if a size is negative or the product absurd.
  std::int64_t elements() const;

  // Points `bytes` at `size` bytes that lie `offset` after the start of the file's data. Throws if the file ends first.
  void locate(std::uint64_t data_start, std::uint64_t offset, std::uint64_t size);

  [[noreturn]] void fail_damaged(std::string_view fault) const;
};

// The files that hold a model's tensors, some of which may hold none.
struct WeightFiles {
  std::vector<std::shared_ptr<const MappedFile>> files;
  std::vector<StoredTensor> tensors;
};

// Throws if two tensors have the same name, or share bytes.
void check_distinct(std::span<const StoredTensor> tensors);

}  // namespace scoria
