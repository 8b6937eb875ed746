#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace scoria::cpu {

// A view of [rows, cols] numbers, row after row.
struct Matrix {
  float* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t cols = 0;

  std::span<float> row(std::int64_t index) const { return {data + index * cols, static_cast<std::size_t>(cols)}; }
  Matrix slice(std::int64_t first_row, std::int64_t count) const { return {data + first_row * cols, count, cols}; }
  std::span<float> all() const { return {data, static_cast<std::size_t>(rows * cols)}; }
};

}  // namespace scoria::cpu
