// Matrix products. Neighbouring projections of one weight type are stacked and share a launch. Those of another type
// get their own, which runs beside the first with no barrier between.
#include <fmt/format.h>

#include <algorithm>

#include "backends/vulkan/product_kernels.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

using Projections = std::span<const op::Projection>;

// A launch has one RoPE and one residual.
bool can_stack(const op::Projection& a, const op::Projection& b) {
  const bool same_rope = !a.rope || !b.rope ||
                         (a.rope->table.data == b.rope->table.data && a.rope->head_dim == b.rope->head_dim &&
                          a.rope->pairing == b.rope->pairing);
  return a.weight.type == b.weight.type && same_rope && !(a.residual && b.residual);
}

std::vector<Projections> stacks_of(Projections projections) {
  std::vector<Projections> stacks;
  for (const op::Projection& next : projections) {
    if (!stacks.empty() && std::ranges::all_of(stacks.back(), [&](const auto& p) { return can_stack(p, next); })) {
      stacks.back() = {stacks.back().data(), stacks.back().size() + 1};
    } else {
      stacks.emplace_back(&next, 1);
    }
  }
  return stacks;
}

std::uint32_t flags_of(const Lowering& lowering, const op::Projection& projection) {
  const Value& out = lowering.plan().value(projection.out);
  auto flags = static_cast<std::uint32_t>(projection.activation);
  if (projection.residual) flags |= kResidual;
  if (out.rows == Rows::cache) flags |= kToCache;
  if (out.pool == Pool::window) flags |= kToWindow;
  if (lowering.format_of(projection.out) == Format::f16) flags |= kAsF16;
  return flags;
}

void set_epilogues(Lowering& lowering, Launch& launch, Projections projections) {
  for (std::size_t i = 0; i < projections.size(); ++i) {
    const op::Projection& projection = projections[i];
    set_output(launch, i, part_of(projection), flags_of(lowering, projection), lowering.place_of(projection.out));
    launch.set({{fmt::format("SCALE_{}", i), projection.scale}});
    if (projection.residual) launch.bind("Other", lowering.place_of(*projection.residual));
    if (projection.rope) set_rope(lowering, launch, *projection.rope);
  }
}

// An error in the logits reaches the reply undiluted, and the head's input has the worst outliers. So it stays f32,
// which costs an 8B model under 1% of its speed.
bool makes_logits(const Plan& plan, const op::Product& product) {
  const auto* const sample = plan.find<op::Sample>();
  const ValueId out = product.projections.front().out;
  return sample != nullptr && (sample->logits == out || std::ranges::any_of(plan.ops, [&](const Op& op) {
                                 const auto* const cap = std::get_if<op::SoftCap>(&op);
                                 return cap != nullptr && cap->in == out && cap->out == sample->logits;
                               }));
}

Launch dense_launch(Lowering& lowering, const op::Product& op, const ProductShape& shape) {
  const Tuning& tuning = lowering.target().tuning;
  const Operand in = lowering.operand(op.in, op.norm);
  if (lowering.is_tiled(op.in)) return tiled_launch(lowering, in, shape, tuning.matmul(shape, lowering.tier()));
  const MatvecTile tile = tuning.matvec(shape);
  Launch launch = matvec_launch(lowering, "matvec", in, shape, tile);
  launch.set_grid(ceil_div(shape.rows, tile.rows));
  return launch;
}

void add_stack(Lowering& lowering, const op::Product& op, Projections projections) {
  std::vector<Part> parts;
  std::ranges::transform(projections, std::back_inserter(parts), part_of);
  const Stack stack(std::move(parts));
  const Matrix& matrix = lowering.target().resident.matrix(stack);
  const int tokens = lowering.plan().capacity(op.in);
  for (const Matrix::Slab& slab : matrix.slabs) {
    const ProductShape shape = shape_of(lowering, matrix.layout, slab.rows, tokens, !makes_logits(lowering.plan(), op));
    Launch launch = dense_launch(lowering, op, shape);
    set_weights(launch, matrix, slab, slab.rows);
    set_bias(lowering, launch, stack);
    set_epilogues(lowering, launch, projections);
    lowering.add(std::move(launch));
  }
}

}  // namespace

void lower_op(Lowering& lowering, const op::Product& op) {
  for (const Projections projections : stacks_of(op.projections)) add_stack(lowering, op, projections);
}

}  // namespace scoria::vulkan
