#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/matrix.hpp"
#include "quant/weight.hpp"

namespace scoria::cpu {

// Working memory that only grows, so that steady decoding allocates nothing. Each call ends the life of the last view.
class Scratch {
 public:
  Matrix matrix(std::int64_t rows, std::int64_t cols) {
    if (std::ssize(numbers_) < rows * cols) numbers_.resize(static_cast<std::size_t>(rows * cols));
    return {.data = numbers_.data(), .rows = rows, .cols = cols};
  }

  std::span<float> row(std::int64_t cols) { return matrix(1, cols).all(); }

  Matrix decode(const Weight& weight, std::int64_t first_row, std::int64_t rows) {
    const Matrix decoded = matrix(rows, weight.cols);
    weight.type->decode(weight.row(first_row), decoded.all());
    return decoded;
  }

  std::size_t bytes() const { return sizeof(float) * numbers_.size(); }

 private:
  std::vector<float> numbers_;
};

}  // namespace scoria::cpu
