// Matrix products. Neighbouring projections of one weight type are stacked and share a launch. Those of another type
// get their own, which runs beside the first with no barrier between.
#include <fmt/format.h>

#include <algorithm>

#include "backends/vulkan/product_kernels.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

using Projections = std::span<const op::Projection>;

// GLSL twin: step.glsl.
constexpr std::uint32_t kRowsOfStep = 0xFFFFFFFF;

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
  auto flags = static_cast<std::uint32_t>(kernel_activation(lowering, projection.activation));
  if (projection.residual) flags |= kResidual;
  if (lowering.goes_straight_to_cache(projection.out)) flags |= kToCache;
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

// A router is so small that reading it for each of a few tokens costs less than the stages that would share it.
bool takes_tokens_apart(const Lowering& lowering, const op::Product& product) {
  const auto routes = [&](const Op& op) {
    const auto* const experts = std::get_if<op::Experts>(&op);
    return experts != nullptr && experts->scores == product.projections.front().out;
  };
  return product.projections.size() == 1 &&
         lowering.nominal_rows(lowering.plan().value(product.in).rows) <= kFewTokens &&
         lowering.format_of(product.in) == Format::f32 && std::ranges::any_of(lowering.plan().ops, routes);
}

class StackLowering {
 public:
  StackLowering(Lowering& lowering, const op::Product& op, Projections projections)
      : lowering_(lowering),
        op_(op),
        projections_(projections),
        stack_(stack_of(projections, part_of)),
        matrix_(lowering.target().resident.matrix(stack_)) {}

  void add() {
    for (const Matrix::Slab& slab : matrix_.slabs) {
      Launch launch = product(slab);
      set_weights(launch, matrix_, slab, slab.rows);
      if (launch.grid[2] > 1) launch = add_pieces(std::move(launch));
      set_bias(lowering_, launch, stack_);
      set_epilogues(lowering_, launch, projections_);
      lowering_.add(std::move(launch));
    }
  }

 private:
  Launch product(const Matrix::Slab& slab) {
    const Tuning& tuning = lowering_.target().tuning;
    const Operand in = lowering_.operand(op_.in, op_.norm);
    // An error in the logits reaches the reply undiluted, and the head's input has the worst outliers. So it stays f32,
    // which costs an 8B model under 1% of its speed.
    ProductShape shape =
        shape_of(lowering_, matrix_.layout, slab.rows, lowering_.nominal_rows(in.rows), !lowering_.is_head(op_));
    if (takes_tokens_apart(lowering_, op_)) {
      std::swap(shape.tokens, shape.repeats);
    } else if (lowering_.is_tiled(op_.in)) {
      return tiled_launch(lowering_, in, shape, tuning.matmul(shape, lowering_.tier()));
    }
    const Chosen<MatvecTile> tile = tuning.matvec(shape);
    Launch launch = matvec_launch(lowering_, "matvec", in, shape, tile);
    if (const auto arrival = lowering_.arrivals().find(op_.in); arrival != lowering_.arrivals().end()) {
      const bool is_first = projections_.data() == op_.projections.data() && slab.first_row == 0;
      set_arrival(lowering_, launch, *arrival->second, is_first);
    }
    if (lowering_.target().deterministic) {
      launch.set({{"TOKENS_FIRST", true}});
      launch.set_grid(lowering_.capacity(in.rows), ceil_div(shape.rows, tile.rows));
      launch.cost.rows_apart = true;
    } else {
      launch.set_grid(ceil_div(shape.rows, tile.rows), shape.repeats);
    }
    return launch;
  }

  // Adds a product whose sums are split, and returns the launch that is to join the pieces.
  Launch add_pieces(Launch split) {
    constexpr std::uint32_t kThreads = 128;
    const int tokens = lowering_.capacity(split.cost.rows);
    const std::uint32_t splits = split.grid[2];
    const Scratch pieces = lowering_.scratch(row_bytes(static_cast<int>(stack_.rows()), Format::f32) * tokens * splits);
    const std::uint32_t piece_rows = lowering_.target().deterministic ? kRowsOfStep : tokens;
    split.set({{"ROWS_0", stack_.rows()}, {"SPLIT_ROWS", piece_rows}});
    split.bind("Out0", pieces);

    Launch join = lowering_.launch_over(split.cost.rows, "finish_product", kThreads);
    join.set({{"SPLITS", splits}, {"TOKENS", piece_rows}});
    join.bind("In", pieces);
    join.choice = split.choice;
    join.push = split.push;
    join.set_grid(ceil_div(split.push.rows, 4 * kThreads), tokens);
    lowering_.add(std::move(split));
    return join;
  }

  Lowering& lowering_;
  const op::Product& op_;
  Projections projections_;
  Stack stack_;
  const Matrix& matrix_;
};

}  // namespace

void lower_op(Lowering& lowering, const op::Product& op) {
  for (const Projections projections : stacks_of(op.projections)) StackLowering(lowering, op, projections).add();
  lowering.arrivals().erase(op.in);
}

}  // namespace scoria::vulkan
