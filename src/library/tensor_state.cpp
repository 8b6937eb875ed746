#include "library/tensor_state.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"

namespace scoria::detail {
namespace {

eager::Extents padded(const v1::Shape& numbers, std::int64_t filler) {
  eager::Extents all{filler, filler, filler, filler};
  std::ranges::copy_backward(numbers, all.end());
  return all;
}

}  // namespace

std::int64_t count_elements(std::string_view op, const v1::Shape& shape) {
  if (shape.empty() || shape.size() > eager::kAxes || std::ranges::min(shape) < 1) {
    fail(ErrorKind::invalid_argument, "{}: {} is not a shape. Give 1 to {} sizes, each 1 or more.", op, shape,
         eager::kAxes);
  }
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size > eager::kMaxElements / count) {
      fail(ErrorKind::invalid_argument, "{}: {} has more than {} elements. Compute it in slices.", op, shape,
           eager::kMaxElements);
    }
    count *= size;
  }
  return count;
}

TensorState dense_tensor(std::shared_ptr<ContextState> context, std::shared_ptr<eager::Memory> memory,
                         const v1::Shape& shape) {
  v1::Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return {.context = std::move(context), .memory = std::move(memory), .shape = shape, .strides = std::move(strides)};
}

bool TensorState::is_dense(std::size_t axes) const {
  std::int64_t expected = 1;
  for (std::size_t from_end = 1; from_end <= std::min(axes, shape.size()); ++from_end) {
    const std::size_t axis = shape.size() - from_end;
    if (shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

eager::Operand TensorState::operand() const {
  v1::Shape steps = strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) steps[axis] = 0;
  }
  return {.memory = memory, .offset = offset, .strides = padded(steps, 0)};
}

TensorState TensorState::computed(std::string_view name, eager::Op op, const v1::Shape& result) const {
  count_elements(name, result);
  op.shape = padded(result, 1);
  op.a = operand();
  if (!op.b.memory) op.b = op.a;
  return dense_tensor(context, context->device->run(op), result);
}

TensorState TensorState::dense(std::size_t axes) const {
  return is_dense(axes) ? *this : computed("copy", {}, shape);
}

}  // namespace scoria::detail
