// What the launches of dense products and of experts share: the choice of kernel, its weights and its epilogue.
#pragma once

#include "backends/vulkan/lowering.hpp"

namespace scoria::vulkan {

// GLSL twin: epilogue.glsl. The low three bits hold the Activation.
enum PartFlag : std::uint16_t {
  kGated = 8,
  kRope = 16,
  kResidual = 32,
  kToCache = 64,
  kToWindow = 128,
  kAsF16 = 256,
  kGatesOther = 512,
};

// For `rows` of a matrix and `tokens` rows of input. With `may_round`, the input may become int8.
ProductShape shape_of(const Lowering& lowering, const TileLayout& layout, std::uint32_t rows, int tokens,
                      bool may_round);

// `kernel` is "matvec" or "matvec_experts". The caller sets the grid.
Launch matvec_launch(Lowering& lowering, std::string_view kernel, const Operand& in, const ProductShape& shape,
                     const Chosen<MatvecTile>& tile);

// The tier's kernel for many tokens. Tokens vary fastest in the grid, so that workgroups that read the same weights run
// together.
Launch tiled_launch(Lowering& lowering, const Operand& in, const ProductShape& shape, const Chosen<MatmulTile>& tile);

// Also the launch's label and its cost, for `rows` rows a token.
void set_weights(Launch& launch, const Matrix& matrix, const Matrix::Slab& slab, std::uint32_t rows);
void set_bias(Lowering& lowering, Launch& launch, const Stack& stack);
void set_output(Launch& launch, std::size_t index, const Part& part, std::uint32_t flags, const Place& out);

}  // namespace scoria::vulkan
