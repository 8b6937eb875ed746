// Mixtures of experts. Between their two products, values have a row for each choice: [tokens * chosen, cols].
//
//   a few tokens   up with the routing, down with the mixing
//   more           route, sort the choices by expert, up and down in tiles of one expert each, mix
#include <algorithm>

#include "backends/vulkan/product_kernels.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kThreads = 256;

Part gate_alone(const Expert& expert) {
  return {.weight = &expert.gate, .bias = pointer_to(expert.gate_bias)};
}

Part up_alone(const Expert& expert) {
  return {.weight = &expert.up, .bias = pointer_to(expert.up_bias)};
}

Part gate_and_up(const Expert& expert) {
  return {&expert.gate, pointer_to(expert.gate_bias), &expert.up, pointer_to(expert.up_bias)};
}

Part down_alone(const Expert& expert) {
  return {.weight = &expert.down, .bias = pointer_to(expert.down_bias)};
}

class ExpertLowering {
 public:
  ExpertLowering(Lowering& lowering, const op::Experts& op)
      : lowering_(lowering),
        op_(op),
        mixture_(*op.mixture),
        tokens_(lowering.plan().shape.tokens),
        experts_(static_cast<std::uint32_t>(mixture_.experts.size())),
        choice_count_(static_cast<std::uint32_t>(tokens_ * mixture_.chosen)),
        choices_(lowering.scratch(std::uint64_t{choice_count_} * 2 * sizeof(std::uint32_t))) {}

  void add() {
    if (is_tiled()) {
      add_route();
      add_sort();
    }
    const Operand hidden = add_hidden();
    if (is_tiled()) {
      add_tiled_down(hidden);
    } else {
      add_mixing_down(hidden);
    }
  }

 private:
  // Where a product's results go, and what its epilogue does.
  struct Sink {
    Place out;
    std::uint32_t flags = 0;
    std::optional<Place> other;
  };

  bool is_tiled() const { return lowering_.nominal_rows(Rows::tokens) > kFewTokens; }
  std::uint32_t nominal_choices() const {
    return static_cast<std::uint32_t>(lowering_.nominal_rows(Rows::tokens) * mixture_.chosen);
  }
  const Tuning& tuning() const { return lowering_.target().tuning; }
  Scratch per_choice(int cols, Format format) { return lowering_.scratch(choice_count_ * row_bytes(cols, format)); }

  void set_choices(Launch& launch) const {
    launch.set({{"CHOSEN", mixture_.chosen}});
    launch.bind("Choices", choices_);
  }

  void set_routing(Launch& launch) const {
    launch.set({{"CHOSEN", mixture_.chosen},
                {"EXPERTS", experts_},
                {"RENORMALIZE", mixture_.renormalize},
                {"SCALED", mixture_.expert_scales.has_value()}});
    launch.bind("Scores", lowering_.place_of(op_.scores));
    if (mixture_.expert_scales) launch.bind("ExpertScales", lowering_.floats(*mixture_.expert_scales));
    launch.bind("NewChoices", choices_);
  }

  void add_route() {
    Launch launch = lowering_.launch_over(Rows::tokens, "route", std::clamp(std::bit_ceil(experts_), 32U, kThreads));
    set_routing(launch);
    launch.set_grid(tokens_);
    lowering_.add(std::move(launch));
  }

  // Every expert that is chosen at all may start a tile with a single choice.
  std::uint32_t most_tiles(std::uint32_t choices) const {
    const std::uint32_t started = std::min(experts_, choices);
    return started + (choices - started) / tile_tokens_;
  }

  void add_sort() {
    tile_tokens_ = expert_tile_tokens(lowering_.target().device.caps(), experts_, nominal_choices(), lowering_.tier());
    tile_count_ = most_tiles(choice_count_);
    tiles_ = lowering_.scratch(std::uint64_t{tile_count_} * 4 * sizeof(std::uint32_t));
    order_ = lowering_.scratch(std::uint64_t{choice_count_} * sizeof(std::uint32_t));
    Launch launch = lowering_.launch_over(Rows::tokens, "sort_choices", tuning().lone_workgroup_threads());
    set_choices(launch);
    launch.set({{"EXPERTS", experts_}, {"TOKENS", tile_tokens_}, {"TILES", tile_count_}});
    launch.bind("Tiles", tiles_);
    launch.bind("Order", order_);
    lowering_.add(std::move(launch));
  }

  // Gates and ups of two types cannot share a matrix, and take two launches.
  Operand add_hidden() {
    const Expert& first = mixture_.experts.front();
    const auto cols = static_cast<int>(first.gate.rows);
    const bool halved = is_tiled() && lowering_.tier() >= Tier::coopmat && cols % kGroupWeights == 0;
    const Format format = halved ? Format::f16 : Format::f32;
    const Operand in = lowering_.operand(op_.in, op_.norm);
    Sink hidden{.out = per_choice(cols, format),
                .flags = static_cast<std::uint32_t>(kernel_activation(lowering_, mixture_.activation))};
    if (halved) hidden.flags |= kAsF16;
    if (first.gate.type == first.up.type) {
      add_product(stack_of(mixture_.experts, gate_and_up), in, hidden);
    } else {
      hidden.other = per_choice(cols, Format::f32);
      hidden.flags |= kGatesOther;
      add_product(stack_of(mixture_.experts, up_alone), in, {.out = *hidden.other});
      add_product(stack_of(mixture_.experts, gate_alone), in, hidden);
    }
    return {
        .scratch = std::get<Scratch>(hidden.out), .cols = cols, .format = format, .rows_per_token = mixture_.chosen};
  }

  void add_tiled_down(const Operand& hidden) {
    const int cols = lowering_.cols(op_.out);
    const Scratch results = per_choice(cols, Format::f32);
    add_product(stack_of(mixture_.experts, down_alone), hidden, {.out = results});

    Launch launch = lowering_.launch_over(Rows::tokens, "mix_choices", kThreads);
    set_choices(launch);
    launch.set({{"COLS", cols}, {"RESIDUAL", op_.residual.has_value()}});
    launch.bind("In", results);
    if (op_.residual) launch.bind("Residual", lowering_.place_of(*op_.residual));
    launch.bind("Out", lowering_.place_of(op_.out));
    launch.set_grid(ceil_div(cols, 4 * kThreads), tokens_);
    lowering_.add(std::move(launch));
  }

  // Each slab adds its experts' share to the sum so far.
  void add_mixing_down(const Operand& hidden) {
    const Stack stack = stack_of(mixture_.experts, down_alone);
    const Matrix& matrix = lowering_.target().resident.matrix(stack, Resident::Cut::between_parts);
    std::optional<Place> sum;
    if (op_.residual) sum = lowering_.place_of(*op_.residual);
    for (const Matrix::Slab& slab : matrix.slabs) {
      ProductShape shape = shape_for(stack, matrix);
      shape.groups *= static_cast<std::uint32_t>(mixture_.chosen);
      shape.repeats = static_cast<std::uint32_t>(lowering_.nominal_rows(Rows::tokens));
      Launch launch = matvec(hidden, shape, true);
      const Place out = &slab == &matrix.slabs.back()
                            ? lowering_.place_of(op_.out)
                            : lowering_.scratch(tokens_ * row_bytes(lowering_.cols(op_.out), Format::f32));
      finish(std::move(launch), stack, matrix, slab,
             {.out = out, .flags = sum ? std::uint32_t{kResidual} : 0, .other = sum});
      sum = out;
    }
  }

  // With a row of results for each choice.
  void add_product(const Stack& stack, const Operand& in, const Sink& sink) {
    const Matrix& matrix = lowering_.target().resident.matrix(stack, Resident::Cut::between_parts);
    ProductShape shape = shape_for(stack, matrix);
    shape.repeats = nominal_choices();
    for (const Matrix::Slab& slab : matrix.slabs) {
      finish(is_tiled() ? tiled(in, shape) : matvec(in, shape, false), stack, matrix, slab, sink);
    }
  }

  ProductShape shape_for(const Stack& stack, const Matrix& matrix) const {
    const auto rows = static_cast<std::uint32_t>(stack.parts().front().stacked_rows());
    ProductShape shape = shape_of(lowering_, matrix.layout, rows, 1, true);
    shape.of_experts = true;
    return shape;
  }

  Launch matvec(const Operand& in, const ProductShape& shape, bool down) {
    const Chosen<MatvecTile> tile = tuning().matvec(shape);
    Launch launch = matvec_launch(lowering_, "matvec_experts", in, shape, tile);
    launch.set({{"DOWN", down}});
    launch.cost.rows_apart = lowering_.target().deterministic;
    if (down) {
      set_choices(launch);
    } else {
      set_routing(launch);
    }
    launch.set_grid(ceil_div(shape.rows, tile.rows), down ? 1 : mixture_.chosen, tokens_);
    return launch;
  }

  Launch tiled(const Operand& in, ProductShape shape) {
    shape.tokens = tile_tokens_;
    shape.repeats = most_tiles(nominal_choices());
    Launch launch = tiled_launch(lowering_, in, shape, tuning().matmul(shape, lowering_.tier()));
    launch.set({{"CHOICES_PER_INPUT", mixture_.chosen / in.rows_per_token}});
    launch.bind("Tiles", tiles_);
    launch.bind("Order", order_);
    launch.grid[0] = tile_count_;
    return launch;
  }

  void finish(Launch launch, const Stack& stack, const Matrix& matrix, const Matrix::Slab& slab, const Sink& sink) {
    const Part& part = stack.parts().front();
    set_weights(launch, matrix, slab, static_cast<std::uint32_t>(part.stacked_rows() * mixture_.chosen));
    launch.cost.share_per_row = static_cast<double>(mixture_.chosen) / experts_;
    launch.set({{"EXPERT_ROWS", part.stacked_rows()}});
    set_bias(lowering_, launch, stack);
    set_output(launch, 0, part, sink.flags, sink.out);
    if (sink.other) launch.bind("Other", *sink.other);
    lowering_.add(std::move(launch));
  }

  Lowering& lowering_;
  const op::Experts& op_;
  const Mixture& mixture_;
  int tokens_;
  std::uint32_t experts_;
  std::uint32_t choice_count_;
  Scratch choices_;
  // For tiled products.
  Scratch tiles_;
  Scratch order_;
  std::uint32_t tile_tokens_ = 0;
  std::uint32_t tile_count_ = 0;
};

}  // namespace

void lower_op(Lowering& lowering, const op::Experts& op) {
  ExpertLowering(lowering, op).add();
}

}  // namespace scoria::vulkan
