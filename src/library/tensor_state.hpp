// What is behind a public Context and Tensor.
#pragma once

#include <memory>
#include <scoria/tensor.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "graph/eager.hpp"

namespace scoria::detail {

struct ContextState {
  std::unique_ptr<eager::Device> device;
  std::string description;
};

// A view of some memory.
struct TensorState {
  std::shared_ptr<ContextState> context;  // first, so that it outlives the memory
  std::shared_ptr<eager::Memory> memory;
  v1::Shape shape;
  v1::Shape strides;  // in elements
  std::int64_t offset = 0;

  // Whether the elements of its last `axes` axes follow each other.
  bool is_dense(std::size_t axes = eager::kAxes) const;
  eager::Operand operand() const;

  // It runs `op` on this one's context, and gives the result that shape.
  TensorState computed(std::string_view name, eager::Op op, const v1::Shape& result) const;
  // Itself if it is dense in those axes, and else a dense copy.
  TensorState dense(std::size_t axes = eager::kAxes) const;
};

// Throws an error that names `op` unless a tensor can have that shape.
std::int64_t count_elements(std::string_view op, const v1::Shape& shape);

// `memory` holds that shape densely.
TensorState dense_tensor(std::shared_ptr<ContextState> context, std::shared_ptr<eager::Memory> memory,
                         const v1::Shape& shape);

struct TensorAccess {
  static const TensorState& state_of(const v1::Tensor& tensor) { return *tensor.state_; }
  static v1::Tensor tensor_of(TensorState state) {
    return v1::Tensor(std::make_shared<const TensorState>(std::move(state)));
  }
  // Also the seam through which tests choose a device of their own.
  static v1::Context context_of(std::shared_ptr<ContextState> state) { return v1::Context(std::move(state)); }
};

}  // namespace scoria::detail
