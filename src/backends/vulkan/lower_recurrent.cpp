// The ops that carry state from step to step.
#include <algorithm>

#include "backends/vulkan/lowering.hpp"
#include "backends/vulkan/step_words.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

// Tokens that a thread takes at once. It must cover a convolution's history.
constexpr int kStretch = 8;
static_assert(kStretch >= kMaxTaps - 1);

// `numbers` are those of one slot.
void bind_state(Lowering& lowering, Launch& launch, int state, std::int64_t numbers) {
  const auto bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(numbers, 1)) * sizeof(float);
  const auto slots = static_cast<std::uint64_t>(std::max(lowering.target().cache.states, 1));
  launch.bind("State", lowering.target().resident.cache(Resident::Cache::state, state, slots * bytes));
  launch.cost.bytes_per_span = 2 * bytes;
}

int most_spans(const Lowering& lowering) {
  return max_spans(lowering.plan().shape, lowering.target().cache.sequences);
}

}  // namespace

void lower_op(Lowering& lowering, const op::Convolve& op) {
  constexpr int kThreads = 64;
  const StepShape& shape = lowering.plan().shape;
  const int cols = lowering.cols(op.in);
  const int tokens = std::min(shape.tokens, kStretch);
  const int stretches = ceil_div(std::min(shape.tokens, kTileTokens), tokens);
  Launch launch = lowering.launch_over(Rows::tokens, "convolve", kThreads);
  launch.set({{"COLS", cols},
              {"TAPS", op.taps.cols},
              {"BIAS", op.bias.has_value()},
              {"TOKENS", tokens},
              {"STRETCHES", stretches}});
  launch.bind("In", lowering.place_of(op.in));
  launch.bind("Taps", lowering.floats(op.taps));
  if (op.bias) launch.bind("Bias", lowering.floats(*op.bias));
  bind_state(lowering, launch, op.state, (op.taps.cols - 1) * cols);
  launch.bind("Out", lowering.place_of(op.out));
  launch.set_grid(ceil_div(cols, 4 * kThreads), max_tiles(shape, lowering.target().cache.sequences) * stretches);
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::DeltaRule& op) {
  constexpr int kThreads = 128;
  constexpr int kColumns = 32;
  const DeltaNet& net = op.net;
  const std::int64_t numbers = std::int64_t{net.value_heads} * net.key_dim * net.value_dim;
  Launch launch = lowering.launch_over(Rows::tokens, "delta_rule", kThreads);
  launch.set({{"KEY_HEADS", net.key_heads},
              {"VALUE_HEADS", net.value_heads},
              {"KEY_DIM", net.key_dim},
              {"VALUE_DIM", net.value_dim},
              {"TILED_HEADS", net.sharing == DeltaNet::Sharing::tiled},
              {"TOKENS", std::min(lowering.plan().shape.tokens, kStretch)},
              {"COLUMNS", kColumns}});
  launch.bind("Qkv", lowering.place_of(op.qkv));
  launch.bind("Decay", lowering.place_of(op.decay));
  launch.bind("Strength", lowering.place_of(op.strength));
  launch.bind("DecayRate", lowering.floats(net.decay_rate));
  launch.bind("DecayBias", lowering.floats(net.decay_bias));
  bind_state(lowering, launch, op.state, numbers);
  launch.bind("Out", lowering.place_of(op.out));
  launch.set_grid(ceil_div(net.value_dim, kColumns), net.value_heads, most_spans(lowering));
  launch.cost.flops_per_row = 7 * static_cast<std::uint64_t>(numbers);
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::SelectiveScan& op) {
  constexpr int kThreads = 64;
  const int cols = lowering.cols(op.in);
  Launch launch = lowering.launch_over(Rows::tokens, "selective_scan", kThreads);
  launch.set({{"COLS", cols}, {"SIZE", op.rates.cols}});
  launch.bind("In", lowering.place_of(op.in));
  launch.bind("Interval", lowering.place_of(op.interval));
  launch.bind("Write", lowering.place_of(op.write));
  launch.bind("Read", lowering.place_of(op.read));
  launch.bind("Rates", lowering.floats(op.rates));
  launch.bind("Skip", lowering.floats(op.skip));
  bind_state(lowering, launch, op.state, op.rates.cols * cols);
  launch.bind("Out", lowering.place_of(op.out));
  launch.set_grid(ceil_div(cols, kThreads), most_spans(lowering));
  launch.cost.flops_per_row = 6 * static_cast<std::uint64_t>(op.rates.cols * cols);
  lowering.add(std::move(launch));
}

}  // namespace scoria::vulkan
