#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "backends/cpu/matrix.hpp"
#include "base/math.hpp"
#include "quant/weight.hpp"

namespace scoria::cpu {

// Hands out parts of memory that was sized beforehand, so that a step allocates nothing. What a copy takes is free
// again when that copy is dropped.
class Scratch {
 public:
  static constexpr std::size_t kAlignment = 64;

  explicit Scratch(std::span<std::byte> memory) : free_(memory) {}

  template <typename T>
  static std::size_t bytes_for(std::int64_t count) {
    return round_up(sizeof(T) * static_cast<std::size_t>(count), kAlignment);
  }

  template <typename T = float>
  std::span<T> take(std::int64_t count) {
    const std::size_t bytes = bytes_for<T>(count);
    if (bytes > free_.size()) throw std::logic_error("The CPU back end reserved too little working memory.");
    const std::span<T> taken(reinterpret_cast<T*>(free_.data()), static_cast<std::size_t>(count));
    free_ = free_.subspan(bytes);
    return taken;
  }

  Matrix matrix(std::int64_t rows, std::int64_t cols) { return {take(rows * cols).data(), rows, cols}; }

  Matrix decode(const Weight& weight, std::int64_t first_row, std::int64_t rows) {
    const Matrix decoded = matrix(rows, weight.cols);
    weight.type->decode(weight.row(first_row), decoded.all());
    return decoded;
  }

 private:
  std::span<std::byte> free_;
};

}  // namespace scoria::cpu
