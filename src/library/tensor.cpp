#include <fmt/ranges.h>

#include <scoria/tensor.hpp>
#include <utility>

#include "backends/cpu/eager_device.hpp"
#include "backends/vulkan/eager_device.hpp"
#include "base/error.hpp"
#include "engine/devices.hpp"
#include "library/tensor_state.hpp"

namespace scoria::v1 {
namespace {

std::unique_ptr<eager::Device> open_device([[maybe_unused]] const DeviceChoice& choice, int threads) {
#ifdef SCORIA_VULKAN
  if (choice.gpu) return vulkan::make_eager_device({.device = choice.gpu->index});
#endif
  return cpu::make_eager_device(threads);
}

std::shared_ptr<detail::ContextState> open_context(const ContextOptions& options) {
  const DeviceChoice choice =
      first_choice({.backend = options.backend, .device = options.device, .threads = options.threads});
  auto state = std::make_shared<detail::ContextState>();
  state->device = open_device(choice, options.threads.value_or(0));
  state->description = fmt::format("{} ({})", state->device->description(), choice.reason);
  return state;
}

}  // namespace

Tensor::Tensor(std::shared_ptr<const detail::TensorState> state) : state_(std::move(state)) {}

const Shape& Tensor::shape() const {
  return state_->shape;
}

std::vector<float> Tensor::read() const {
  const detail::TensorState dense = state_->dense();
  std::vector<float> values(static_cast<std::size_t>(detail::count_elements("read", dense.shape)));
  dense.context->device->read(*dense.memory, dense.offset, values);
  return values;
}

Context::Context(std::shared_ptr<detail::ContextState> state) : state_(std::move(state)) {}

Context::Context(const ContextOptions& options) : Context(open_context(options)) {}

Tensor Context::tensor(const Shape& shape, std::vector<float> values) const {
  if (const std::int64_t count = detail::count_elements("tensor", shape); count != std::ssize(values)) {
    fail(ErrorKind::invalid_argument, "tensor: {} takes {} values, not {}.", shape, count, values.size());
  }
  return detail::TensorAccess::tensor_of(
      detail::dense_tensor(state_, state_->device->upload(std::move(values)), shape));
}

const std::string& Context::device() const {
  return state_->description;
}

std::uint64_t Context::memory_bytes() const {
  return state_->device->memory_bytes();
}

}  // namespace scoria::v1
