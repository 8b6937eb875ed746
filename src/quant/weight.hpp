#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "quant/weight_type.hpp"

namespace scoria {

// A read-only matrix as a file stores it, row after row. A vector is one row. Copies share the bytes, and back ends
// recognize a weight that they already hold by the address of its bytes.
struct Weight {
  std::string name;
  const WeightType* type = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;  // a whole number of blocks
  const std::byte* data = nullptr;
  std::shared_ptr<const void> owner;  // keeps `data` alive

  std::size_t row_bytes() const { return type->bytes(cols); }
  std::size_t bytes() const { return row_bytes() * static_cast<std::size_t>(rows); }
  const std::byte* row(std::int64_t index) const { return data + row_bytes() * static_cast<std::size_t>(index); }

  void decode_row(std::int64_t index, std::span<float> out) const;  // out: [cols]
  std::vector<float> decode() const;                                // [rows, cols]

  // Views of the same bytes. slice_cols() takes a single row, and whole blocks of it.
  Weight slice_rows(std::int64_t first, std::int64_t count) const;
  Weight slice_cols(std::int64_t first, std::int64_t count) const;
};

// Encodes `values`, [rows, cols], into bytes that the result owns.
Weight make_weight(std::string name, const WeightType& type, std::int64_t rows, std::int64_t cols,
                   std::span<const float> values);

}  // namespace scoria
