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

// Tokens that one workgroup or thread takes together, if there are likely to be so many of one sequence.
int stretch_tokens(const Lowering& lowering) {
  return lowering.plan().shape.decoding ? 1 : std::min(lowering.nominal_rows(Rows::tokens), kStretch);
}

class DeltaLowering {
 public:
  DeltaLowering(Lowering& lowering, const op::DeltaRule& op)
      : lowering_(lowering),
        op_(op),
        shape_{.heads = static_cast<std::uint32_t>(op.net.value_heads),
               .key_dim = static_cast<std::uint32_t>(op.net.key_dim),
               .value_dim = static_cast<std::uint32_t>(op.net.value_dim),
               .tokens = static_cast<std::uint32_t>(lowering.nominal_rows(Rows::tokens)),
               .in_runs = lowering.is_in_runs()},
        tile_(lowering.target().tuning.delta_rule(shape_, lowering.tier())) {}

  void add() {
    Launch launch = tile_.chunked ? in_chunks() : token_by_token();
    const std::int64_t numbers = std::int64_t{shape_.heads} * shape_.key_dim * shape_.value_dim;
    bind_state(lowering_, launch, op_.state, numbers);
    launch.bind("Out", lowering_.place_of(op_.out));
    launch.set_grid(ceil_div(shape_.value_dim, tile_.columns), shape_.heads, most_spans(lowering_));
    launch.cost.flops_per_row = 7 * static_cast<std::uint64_t>(numbers);
    lowering_.add(std::move(launch));
  }

 private:
  Launch over_heads(std::string_view kernel, std::uint32_t threads) const {
    Launch launch = lowering_.launch_over(Rows::tokens, kernel, threads);
    launch.choice = tile_.choice;
    launch.set({{"KEY_HEADS", op_.net.key_heads},
                {"VALUE_HEADS", shape_.heads},
                {"KEY_DIM", shape_.key_dim},
                {"VALUE_DIM", shape_.value_dim},
                {"TILED_HEADS", op_.net.sharing == DeltaNet::Sharing::tiled}});
    launch.bind("Qkv", lowering_.place_of(op_.qkv));
    return launch;
  }

  void bind_gates(Launch& launch) const {
    launch.bind("Decay", lowering_.place_of(op_.decay));
    launch.bind("Strength", lowering_.place_of(op_.strength));
    launch.bind("DecayRate", lowering_.floats(op_.net.decay_rate));
    launch.bind("DecayBias", lowering_.floats(op_.net.decay_bias));
  }

  Launch token_by_token() const {
    Launch launch = over_heads("delta_rule", tile_.threads);
    launch.set({{"TOKENS", stretch_tokens(lowering_)}, {"COLUMNS", tile_.columns}});
    bind_gates(launch);
    return launch;
  }

  Launch in_chunks() const {
    const Target& target = lowering_.target();
    const std::uint64_t chunks =
        std::uint64_t{kTileTokens / kDeltaChunkTokens} * max_tiles(lowering_.plan().shape, target.cache.sequences);
    const Scratch records = lowering_.scratch(chunks * shape_.heads * delta_record_bytes(shape_));
    Launch prepare = over_heads("delta_prepare", 4 * kDeltaChunkTokens);
    set_subgroup_matrix(prepare, target.device.caps().subgroup_matrix);
    bind_gates(prepare);
    prepare.bind("Records", records);
    prepare.set_grid(chunks, shape_.heads);
    lowering_.add(std::move(prepare));

    Launch launch = over_heads("delta_chunks", tile_.threads);
    set_subgroup_matrix(launch, target.device.caps().subgroup_matrix);
    launch.bind("Records", records);
    return launch;
  }

  Lowering& lowering_;
  const op::DeltaRule& op_;
  DeltaShape shape_;
  Chosen<DeltaTile> tile_;
};

}  // namespace

void lower_op(Lowering& lowering, const op::Convolve& op) {
  constexpr int kThreads = 64;
  const StepShape& shape = lowering.plan().shape;
  const int cols = lowering.cols(op.in);
  const int tokens = stretch_tokens(lowering);
  const int stretches =
      shape.decoding ? 1 : ceil_div(std::min(lowering.nominal_rows(Rows::tokens), kTileTokens), tokens);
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
  DeltaLowering(lowering, op).add();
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
