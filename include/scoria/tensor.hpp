// Arrays of f32 on a device. scoria/ops.hpp computes with them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <scoria/error.hpp>
#include <scoria/export.hpp>
#include <scoria/options.hpp>
#include <scoria/v1.hpp>
#include <string>
#include <vector>

namespace scoria {

namespace detail {
struct ContextState;
struct TensorAccess;
struct TensorState;
}  // namespace detail

namespace v1 {

// One to four sizes, each 1 or more. The last axis runs fastest.
using Shape = std::vector<std::int64_t>;

// Its numbers never change, and copies share them. It keeps its context alive.
class Tensor {
 public:
  SCORIA_API const Shape& shape() const;

  // Waits until its numbers have been computed. A failure of the device may show only here.
  SCORIA_API std::vector<float> read() const;

 private:
  friend struct detail::TensorAccess;
  explicit Tensor(std::shared_ptr<const detail::TensorState> state);

  std::shared_ptr<const detail::TensorState> state_;
};

// As in EngineOptions.
struct ContextOptions {
  EngineOptions::Backend backend = EngineOptions::Backend::automatic;
  std::optional<int> device;
  std::optional<int> threads;
};

// A device and its queue of ops; copies share them. One thread at a time may use a context and its tensors.
class Context {
 public:
  SCORIA_API explicit Context(const ContextOptions& options = {});

  SCORIA_API Tensor tensor(const Shape& shape, std::vector<float> values) const;

  // For people: which device it is, and why.
  SCORIA_API const std::string& device() const;

  // The bytes that it holds for tensors, those kept for reuse included.
  SCORIA_API std::uint64_t memory_bytes() const;

 private:
  friend struct detail::TensorAccess;
  explicit Context(std::shared_ptr<detail::ContextState> state);

  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace v1

}  // namespace scoria
