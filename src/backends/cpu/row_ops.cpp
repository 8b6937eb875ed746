#include "backends/cpu/row_ops.hpp"

#include <algorithm>
#include <array>

namespace scoria::cpu {
namespace {

constexpr std::int64_t kRunLength = 256;  // whole blocks of every type

// Null unless the bytes can be read as floats where they lie.
const float* as_floats(const Weight& weight) {
  const bool can =
      weight.type->block_bytes == sizeof(float) && reinterpret_cast<std::uintptr_t>(weight.data) % alignof(float) == 0;
  return can ? reinterpret_cast<const float*>(weight.data) : nullptr;
}

// Calls use(part of x, its numbers) until `x` has met the vector's numbers from `first` on.
template <typename Use>
void pair_with(std::span<float> x, const Weight& vector, std::int64_t first, const Use& use) {
  if (const float* numbers = as_floats(vector)) return use(x, numbers + first);
  const WeightType& type = *vector.type;
  while (!x.empty()) {
    const std::int64_t skipped = first % type.block_weights;
    const std::int64_t count = std::min(std::ssize(x), kRunLength - skipped);
    std::array<float, kRunLength> run;
    type.decode(vector.data + type.bytes(first - skipped),
                std::span(run).first(round_up<std::int64_t>(skipped + count, type.block_weights)));
    use(x.first(count), &run[skipped]);
    x = x.subspan(count);
    first += count;
  }
}

}  // namespace

void decode_part(const Weight& vector, std::int64_t first, std::span<float> out) {
  pair_with(out, vector, first,
            [](std::span<float> x, const float* numbers) { std::copy_n(numbers, x.size(), x.data()); });
}

void add_bias(const Kernels& kernels, std::span<float> x, const Weight& bias, std::int64_t first) {
  pair_with(x, bias, first, kernels.add);
}

void normalize_row(const Kernels& kernels, std::span<float> x, const Norm& norm) {
  const std::size_t size = norm.head_dim > 0 ? static_cast<std::size_t>(norm.head_dim) : x.size();
  for (std::size_t first = 0; first < x.size(); first += size) {
    const std::span<float> part = x.subspan(first, size);
    const auto apply = [&](const std::optional<Weight>& vector, auto kernel) {
      if (vector) pair_with(part, *vector, static_cast<std::int64_t>(first) % vector->cols, kernel);
    };
    kernels.standardize(part, norm.kind, norm.eps);
    apply(norm.scale, kernels.multiply_by);
    apply(norm.shift, kernels.add);
  }
}

std::span<const float> normed_row(const Kernels& kernels, std::span<const float> x, const std::optional<Norm>& norm,
                                  Scratch& scratch) {
  if (!norm) return x;
  const std::span<float> copy = scratch.take(std::ssize(x));
  std::ranges::copy(x, copy.begin());
  normalize_row(kernels, copy, *norm);
  return copy;
}

// The kernel copies its turns into vectors, so they need no alignment.
void rotate(const Kernels& kernels, std::span<float> x, const Rope& rope, int table_row) {
  const std::span turns(reinterpret_cast<const float*>(rope.table.data) + table_row * rope.table.cols, rope.table.cols);
  for (std::size_t head = 0; head < x.size(); head += rope.head_dim) kernels.rotate(&x[head], turns, rope.pairing);
}

}  // namespace scoria::cpu
