// Matrix products. Neighbouring projections of one weight type are stacked and share a launch. Those of another type
// get their own, which runs beside the first with no barrier between.
#include <algorithm>

#include "backends/vulkan/lowering.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

using Parts = std::span<const op::Projection>;

// GLSL twin: epilogue.glsl. The low two bits hold the Activation.
enum PartFlag : std::uint8_t { kGated = 4, kRope = 8, kResidual = 16, kToCache = 32, kAsF16 = 64 };

// A launch has one RoPE and one residual.
bool can_stack(const op::Projection& a, const op::Projection& b) {
  const bool same_rope = !a.rope || !b.rope ||
                         (a.rope->table.data == b.rope->table.data && a.rope->head_dim == b.rope->head_dim &&
                          a.rope->pairing == b.rope->pairing);
  return a.weight.type == b.weight.type && same_rope && !(a.residual && b.residual);
}

std::vector<Parts> stacks_of(Parts projections) {
  std::vector<Parts> stacks;
  for (const op::Projection& next : projections) {
    if (!stacks.empty() && std::ranges::all_of(stacks.back(), [&](const auto& p) { return can_stack(p, next); })) {
      stacks.back() = {stacks.back().data(), stacks.back().size() + 1};
    } else {
      stacks.emplace_back(&next, 1);
    }
  }
  return stacks;
}

std::uint32_t flags_of(const Lowering& lowering, const op::Projection& part) {
  auto flags = static_cast<std::uint32_t>(part.activation);
  if (part.up) flags |= kGated;
  if (part.rope) flags |= kRope;
  if (part.residual) flags |= kResidual;
  if (lowering.plan().value(part.out).rows == Rows::cache) flags |= kToCache;
  if (lowering.format_of(part.out) == Format::f16) flags |= kAsF16;
  return flags;
}

void set_epilogue(Lowering& lowering, Launch& launch, Parts parts) {
  Resident& resident = lowering.target().resident;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const op::Projection& part = parts[i];
    launch.set(
        {{fmt::format("FLAGS_{}", i), flags_of(lowering, part)}, {fmt::format("ROWS_{}", i), stacked_rows(part)}});
    launch.bind(fmt::format("Out{}", i), lowering.place_of(part.out));
    if (part.residual) launch.bind("Residual", lowering.place_of(*part.residual));
    if (part.bias) {
      launch.set({{"BIAS", true}});
      launch.bind("Bias", resident.bias(parts));
    }
    if (part.rope) {
      set_rope(launch, *part.rope);
      launch.bind("Rotations", resident.floats(part.rope->table));
    }
  }
}

class ProductLowering {
 public:
  ProductLowering(Lowering& lowering, const op::Product& op) : lowering_(lowering), op_(op) {}

  void add_stack(Parts parts) {
    const Matrix& matrix = lowering_.target().resident.matrix(parts);
    const TileLayout& layout = matrix.layout;
    for (const Matrix::Slab& slab : matrix.slabs) {
      const ProductShape shape{.rows = slab.rows,
                               .groups = static_cast<std::uint32_t>(layout.groups),
                               .tokens = static_cast<std::uint32_t>(std::max(lowering_.plan().capacity(op_.in), 1)),
                               .bits = static_cast<std::uint32_t>(layout.type->bits),
                               .int8 = lowering_.tier() >= Tier::dot && layout.type->quantized() && !makes_logits()};
      Launch launch = !lowering_.is_tiled(op_.in)         ? matvec(shape)
                      : lowering_.tier() >= Tier::coopmat ? matmul_coopmat(shape)
                                                          : matmul(shape);
      set_weights(launch, matrix, slab);
      set_epilogue(lowering_, launch, parts);
      launch.label += fmt::format(" {}x{}", slab.rows, layout.cols);
      launch.cost.weight_bytes = slab.buffer.bytes();
      launch.cost.flops_per_row = std::uint64_t{2} * slab.rows * static_cast<std::uint64_t>(layout.cols);
      lowering_.add(std::move(launch));
    }
  }

 private:
  const Tuning& tuning() const { return lowering_.target().tuning; }

  // An error in the logits reaches the reply undiluted, and the head's input has the worst outliers. So it stays f32,
  // which costs an 8B model under 1% of its speed.
  bool makes_logits() const {
    const auto* const sample = find_op<op::Sample>(lowering_.plan());
    return sample != nullptr && sample->logits == op_.projections.front().out;
  }

  Launch matvec(const ProductShape& shape) {
    const MatvecTile tile = tuning().matvec(shape);
    Launch launch = lowering_.launch_over(op_.in, shape.int8 ? "matvec_int8" : "matvec", tile.threads);
    launch.set({{"TOKENS", shape.tokens}, {"ROWS", tile.rows}, {"CHUNK", tile.chunk}, {"AHEAD", tile.ahead}});
    set_normalized_input(lowering_, launch, op_.in, op_.norm);
    launch.set_grid(ceil_div(shape.rows, tile.rows));
    return launch;
  }

  Launch matmul(const ProductShape& shape) {
    const MatmulTile tile = Tuning::matmul(shape);
    return shape.int8 ? tiled("matmul_int8", shape, tile, Format::int8) : tiled("matmul", shape, tile, Format::f32);
  }

  Launch matmul_coopmat(const ProductShape& shape) {
    const MatmulTile tile = tuning().matmul_coopmat(shape);
    Launch launch = tiled("matmul_coopmat", shape, tile, Format::f16);
    launch.set({{"OWN_TOKENS", tile.own_tokens}, {"OWN_ROWS", tile.own_rows}});
    set_subgroup_matrix(launch, lowering_.target().device.caps());
    return launch;
  }

  // Tokens vary fastest in the grid, so that workgroups that read the same weights run together.
  Launch tiled(std::string_view shader, const ProductShape& shape, const MatmulTile& tile, Format format) {
    Launch launch = lowering_.launch_over(op_.in, shader, tile.threads);
    launch.set({{"TOKENS", tile.tokens}, {"ROWS", tile.rows}, {"STEP", tile.step}});
    launch.bind("In", input_as(format));
    launch.set_grid(ceil_div(shape.tokens, tile.tokens), ceil_div(shape.rows, tile.rows));
    return launch;
  }

  // Tiled kernels read their input many times over, so it is normalized and converted once, beforehand.
  Place input_as(Format format) {
    const int cols = lowering_.cols(op_.in);
    if (!op_.norm && lowering_.format_of(op_.in) == format && cols % kGroupWeights == 0)
      return lowering_.place_of(op_.in);
    if (const auto known = converted_.find(format); known != converted_.end()) return known->second;
    const auto rows = static_cast<std::uint64_t>(lowering_.plan().capacity(op_.in));
    const Scratch converted = lowering_.scratch(rows * row_bytes(cols, format));
    add_normalize(lowering_, op_.in, op_.norm, format, converted);
    return converted_[format] = converted;
  }

  Lowering& lowering_;
  const op::Product& op_;
  std::map<Format, Scratch> converted_;
};

}  // namespace

void set_weights(Launch& launch, const Matrix& matrix, const Matrix::Slab& slab) {
  const TileLayout& layout = matrix.layout;
  launch.set({{"CODING", layout.type->coding},
              {"BITS", layout.type->bits},
              {"GROUPS", layout.groups},
              {"HIGH_AT", layout.high_at},
              {"SCALES_AT", layout.scales_at},
              {"SUPERS_AT", layout.supers_at},
              {"TILE_WORDS", layout.words}});
  launch.bind("Weights", slab.buffer.range());
  launch.push.first_row = slab.first_row;
  launch.push.rows = slab.rows;
  launch.label += fmt::format(" {}", layout.type->name);
}

void set_subgroup_matrix(Launch& launch, const Capabilities& caps) {
  const MatrixShape& matrix = caps.subgroup_matrix;
  launch.set({{"M", matrix.m}, {"N", matrix.n}, {"K", matrix.k}, {"SUBGROUP", matrix.threads}});
  launch.kernel.subgroup_size = matrix.threads;
}

void lower_op(Lowering& lowering, const op::Product& op) {
  ProductLowering product(lowering, op);
  for (const Parts parts : stacks_of(op.projections)) product.add_stack(parts);
}

}  // namespace scoria::vulkan
