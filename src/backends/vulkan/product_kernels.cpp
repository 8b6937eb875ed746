#include "backends/vulkan/product_kernels.hpp"

#include <fmt/format.h>

#include "base/math.hpp"

namespace scoria::vulkan {

ProductShape shape_of(const Lowering& lowering, const TileLayout& layout, std::uint32_t rows, int tokens,
                      bool may_round) {
  return {.rows = rows,
          .groups = static_cast<std::uint32_t>(layout.groups),
          .tokens = static_cast<std::uint32_t>(std::max(tokens, 1)),
          .bits = static_cast<std::uint32_t>(layout.type->bits),
          .int8 = may_round && lowering.tier() >= Tier::dot && layout.type->quantized()};
}

Launch matvec_launch(Lowering& lowering, std::string_view kernel, const Operand& in, const ProductShape& shape,
                     const Chosen<MatvecTile>& tile) {
  Launch launch = lowering.launch_over(in.rows, fmt::format("{}{}", kernel, shape.int8 ? "_int8" : ""), tile.threads);
  launch.set({{"TOKENS", shape.tokens}, {"ROWS", tile.rows}, {"CHUNK", tile.chunk}, {"AHEAD", tile.ahead}});
  launch.choice = tile.choice;
  // With more tokens, a stage of its own costs less than every workgroup's rounding them.
  if (shape.int8 && shape.tokens > 2) {
    launch.set({{"CONVERTED", true}});
    launch.bind("In", converted(lowering, in, Format::int8));
  } else {
    set_normalized_input(lowering, launch, in);
  }
  return launch;
}

Launch tiled_launch(Lowering& lowering, const Operand& in, const ProductShape& shape, const Chosen<MatmulTile>& tile) {
  const bool on_matrices = lowering.tier() >= Tier::coopmat;
  const char* const with_matrices = tile.in_registers ? "matvec_coopmat" : "matmul_coopmat";
  const char* const kernel = on_matrices ? with_matrices : shape.int8 ? "matmul_int8" : "matmul";
  const Format format = on_matrices ? Format::f16 : shape.int8 ? Format::int8 : Format::f32;
  Launch launch = lowering.launch_over(in.rows, kernel, tile.threads);
  launch.set({{"TOKENS", tile.tokens}, {"ROWS", tile.rows}});
  launch.choice = tile.choice;
  if (!tile.in_registers) {
    launch.set({{"OWN_TOKENS", tile.own_tokens}, {"STEP", tile.step}, {"SPLIT_GROUPS", tile.split_groups}});
  }
  if (on_matrices && !tile.in_registers) launch.set({{"OWN_ROWS", tile.own_rows}});
  if (on_matrices) {
    set_subgroup_matrix(launch, tile.in_registers ? kNativeMatrix : lowering.target().device.caps().subgroup_matrix);
  }
  launch.bind("In", converted(lowering, in, format));
  launch.set_grid(ceil_div(static_cast<std::uint32_t>(lowering.capacity(in.rows)), tile.tokens),
                  ceil_div(shape.rows, tile.rows), ceil_div(shape.groups, tile.split_groups));
  return launch;
}

void set_weights(Launch& launch, const Matrix& matrix, const Matrix::Slab& slab, std::uint32_t rows) {
  const TileLayout& layout = matrix.layout;
  for (const auto& [name, value] : constants_of(layout)) launch.set({{name, value}});
  launch.bind("Weights", slab.buffer.range());
  if (matrix.grid) launch.bind("Grid", *matrix.grid);
  launch.push.first_row = slab.first_row;
  launch.push.rows = slab.rows;
  launch.label += fmt::format(" {} {}x{}", layout.type->name, rows, layout.cols);
  launch.cost.weight_bytes = slab.buffer.bytes();
  launch.cost.flops_per_row = std::uint64_t{2} * rows * static_cast<std::uint64_t>(layout.cols);
}

void set_bias(Lowering& lowering, Launch& launch, const Stack& stack) {
  if (!stack.has_bias()) return;
  launch.set({{"BIAS", true}});
  launch.bind("Bias", lowering.target().resident.bias(stack));
}

void set_output(Launch& launch, std::size_t index, const Part& part, std::uint32_t flags, const Place& out) {
  if (part.up != nullptr) flags |= kGated;
  if (part.rope != nullptr) flags |= kRope;
  launch.set({{fmt::format("FLAGS_{}", index), flags}, {fmt::format("ROWS_{}", index), part.stacked_rows()}});
  launch.bind(fmt::format("Out{}", index), out);
}

void set_subgroup_matrix(Launch& launch, const MatrixShape& matrix) {
  launch.set({{"M", matrix.m}, {"N", matrix.n}, {"K", matrix.k}, {"SUBGROUP", matrix.threads}});
  launch.kernel.subgroup_size = matrix.threads;
}

}  // namespace scoria::vulkan
