// What a back end gives the library's tensors: three kernels in f32, whose shapes are known only when they are queued.
// Callers have checked those. Models do not run on this, but on a Backend's programs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/plan.hpp"

namespace scoria::eager {

inline constexpr std::size_t kAxes = 4;
inline constexpr std::int64_t kMaxElements = (std::int64_t{1} << 31) - 1;  // kernels index with 32 bits

// In elements. A lower rank is padded at the front.
using Extents = std::array<std::int64_t, kAxes>;

// Some floats on a device, which must outlive them. They may be dropped while queued ops still use them.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;
};

struct Operand {
  std::shared_ptr<Memory> memory;
  std::int64_t offset = 0;
  Extents strides{};  // 0 repeats, and a negative one runs backwards
};

// GLSL twin: eager.glsl.
enum class Function : std::uint8_t {
  // Element by element, and then the activation.
  copy,
  add,
  subtract,
  multiply,
  divide,
  // On rows of `a` that follow each other.
  softmax,
  rms_norm,
  layer_norm,
  // out[i, j, row, col] = a[i, j, row, :] . b[i, j, col, :]. Within each matrix the rows follow each other.
  product,
};

struct Op {
  Function function = Function::copy;
  Extents shape{};  // of the result, which is dense
  Operand a;
  Operand b;  // `a` again if the function has no use for it
  Activation activation = Activation::none;
  std::int64_t depth = 0;  // of a product
  float number = 0;        // a norm's eps, or what softmax multiplies by first
  bool causal = false;     // softmax: the last row of a matrix sees all columns, and each before it one fewer

  std::int64_t rows() const { return shape[0] * shape[1] * shape[2]; }
  std::int64_t elements() const { return rows() * shape[3]; }
};

// Runs ops in the order of their calls. For one thread at a time, and only read() waits.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::string description() const = 0;
  virtual std::uint64_t memory_bytes() const = 0;

  virtual std::shared_ptr<Memory> upload(std::vector<float> values) = 0;
  virtual std::shared_ptr<Memory> run(const Op& op) = 0;
  virtual void read(const Memory& memory, std::int64_t offset, std::span<float> out) = 0;
};

}  // namespace scoria::eager
