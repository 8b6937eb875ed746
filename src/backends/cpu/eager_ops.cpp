#include "backends/cpu/eager_ops.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/math.hpp"

namespace scoria::cpu {
namespace {

using eager::Function;
using eager::Op;

constexpr std::int64_t kTaskElements = 16384;
constexpr std::int64_t kProductTile = 64;  // rows and columns of the result in one task

// Where the result's row, counted over all of its matrices, starts in an operand.
std::int64_t row_start(const Op& op, const eager::Operand& operand, std::int64_t row) {
  const std::int64_t matrix = row / op.shape[2];
  return matrix / op.shape[1] * operand.strides[0] + matrix % op.shape[1] * operand.strides[1] +
         row % op.shape[2] * operand.strides[2];
}

void map_row(const Kernels& kernels, const Op& op, const float* a, const float* b, std::span<float> out) {
  const auto combine = [&](auto function) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i)
      out[i] = function(a[i * op.a.strides[3]], b[i * op.b.strides[3]]);
  };
  switch (op.function) {
    case Function::add: combine(std::plus{}); break;
    case Function::subtract: combine(std::minus{}); break;
    case Function::multiply: combine(std::multiplies{}); break;
    case Function::divide: combine(std::divides{}); break;
    default: combine([](float first, float /*unused*/) { return first; });
  }
  if (op.activation != Activation::none) kernels.activate(out, op.activation, nullptr);
}

void softmax(const Kernels& kernels, std::span<float> row, std::int64_t visible, float factor) {
  std::ranges::fill(row.subspan(visible), 0.0F);
  row = row.first(visible);
  kernels.scale(row, factor);
  const float top = std::ranges::max(row);
  double total = 0;
  for (float& x : row) total += x = std::exp(x - top);
  kernels.scale(row, static_cast<float>(1 / total));
}

void compute_row(const Kernels& kernels, const Op& op, std::int64_t row, const float* a, const float* b,
                 std::span<float> out) {
  map_row(kernels, op, a + row_start(op, op.a, row), b + row_start(op, op.b, row), out);
  if (op.function == Function::softmax) {
    softmax(kernels, out, op.shape[3] - (op.causal ? op.shape[2] - 1 - row % op.shape[2] : 0), op.number);
  } else if (op.function == Function::rms_norm || op.function == Function::layer_norm) {
    kernels.standardize(out, op.function == Function::rms_norm ? Norm::Kind::rms : Norm::Kind::layer, op.number);
  }
}

void multiply(const Kernels& kernels, const Op& op, const float* a, const float* b, float* out, ThreadPool& pool) {
  static_assert(kFloatTypes[0] == "F32");
  const std::int64_t rows = op.shape[2];
  const std::int64_t cols = op.shape[3];
  const std::int64_t down = ceil_div(rows, kProductTile);
  const std::int64_t across = ceil_div(cols, kProductTile);
  pool.for_each(op.shape[0] * op.shape[1] * down * across, [&](std::int64_t task) {
    const std::int64_t first_of_matrix = task / (down * across) * rows;
    const std::int64_t row = task / across % down * kProductTile;
    const std::int64_t col = task % across * kProductTile;
    const std::int64_t count = std::min(kProductTile, rows - row);
    const float* left = a + row_start(op, op.a, first_of_matrix) + row * op.depth;
    const float* right = b + row_start(op, op.b, first_of_matrix) + col * op.depth;
    kernels.multiply_floats[0]({reinterpret_cast<const std::byte*>(right), std::min(kProductTile, cols - col)},
                               {const_cast<float*>(left), count, op.depth},  // it only reads them
                               {out + (first_of_matrix + row) * cols + col, count, cols});
  });
}

}  // namespace

void compute(const Kernels& kernels, const Op& op, const float* a, const float* b, float* out, ThreadPool& pool) {
  if (op.function == Function::product) return multiply(kernels, op, a, b, out, pool);
  const Matrix result{out, op.rows(), op.shape[3]};
  const std::int64_t rows_per_task = ceil_div(kTaskElements, result.cols);
  pool.for_each(ceil_div(result.rows, rows_per_task), [&](std::int64_t task) {
    const std::int64_t end = std::min(result.rows, (task + 1) * rows_per_task);
    for (std::int64_t row = task * rows_per_task; row < end; ++row)
      compute_row(kernels, op, row, a, b, result.row(row));
  });
}

}  // namespace scoria::cpu
