// Attention. Prefill takes the highest kernel that its tier and head size allow; all else takes the plain one.
//
// The kernels know only causal attention. For both directions, the plain one takes each token by itself, from a twin of
// the step that puts it at the end of its span (step_words.hpp).
#include <algorithm>

#include "backends/vulkan/lowering.hpp"
#include "backends/vulkan/step_words.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria::vulkan {
namespace {

constexpr int kMaxHeadDim = 512;

Range second_half(Range range) {
  range.bytes /= 2;
  range.offset += range.bytes;
  return range;
}

class AttentionLowering {
 public:
  AttentionLowering(Lowering& lowering, const op::Attention& op)
      : lowering_(lowering),
        op_(op),
        tokens_(static_cast<std::uint32_t>(lowering.plan().shape.tokens)),
        shape_{.head_dim = static_cast<std::uint32_t>(op.head_dim),
               .heads = static_cast<std::uint32_t>(lowering.cols(op.queries) / op.head_dim),
               .kv_heads = static_cast<std::uint32_t>(lowering.cols(op.keys) / op.head_dim),
               .tokens = static_cast<std::uint32_t>(lowering.nominal_rows(Rows::tokens)),
               .keys = static_cast<std::uint32_t>(op.window > 0 ? std::min(op.window, lowering.nominal_depth())
                                                                : lowering.nominal_depth()),
               .in_runs = lowering.is_in_runs() && !op.bidirectional,
               .int8 = lowering.has_int8_cache()} {}

  void add() {
    const Tuning& tuning = lowering_.target().tuning;
    const Tier tier = shape_.in_runs ? lowering_.tier() : Tier::fp32;
    if (const auto tile = tier >= Tier::coopmat ? tuning.attention_coopmat(shape_, tier) : std::nullopt) {
      Launch launch = over_cache(tier == Tier::coopmat ? "attention_coopmat" : "attention_coopmat2", *tile);
      launch.set({{"KEYS", tile->keys}});
      launch.push.rows = launch.grid[1];
      set_subgroup_matrix(launch, lowering_.target().device.caps().subgroup_matrix);
      finish(std::move(launch));
    } else {
      add_plain(tuning.attention(shape_));
    }
  }

 private:
  void add_plain(const Chosen<AttentionTile>& tile) {
    Launch launch = over_cache("attention", tile);
    launch.set({{"QUERY_HEADS", tile.heads},
                {"LANES", lanes(tile.threads, 8)},
                {"CACHE_F32", lowering_.target().precision == Precision::exact}});
    if (tile.splits == 1) {
      finish(std::move(launch));
      return;
    }
    const std::uint64_t split_bytes = (shape_.head_dim + 4) * sizeof(float);
    const Scratch splits = lowering_.scratch(split_bytes * tokens_ * shape_.heads * tile.splits);
    launch.bind("Out", splits);
    lowering_.add(std::move(launch));

    Launch merge = with_shapes("attention_merge", tile);
    merge.set({{"LANES", std::min(lanes(tile.threads, 4), tile.splits)}});
    merge.bind("Splits", splits);
    merge.set_grid(shape_.heads, tokens_);
    finish(std::move(merge));
  }

  // How many heads' worth of threads a workgroup has, when each thread takes `dims` dims.
  std::uint32_t lanes(std::uint32_t threads, std::uint32_t dims) const {
    return std::min<std::uint32_t>(std::bit_floor(threads / (shape_.head_dim / dims)), kPageTokens);
  }

  Launch with_shapes(std::string_view shader, const Chosen<AttentionTile>& tile) const {
    Launch launch = lowering_.launch_over(Rows::tokens, shader, tile.threads);
    launch.set({{"HEAD_DIM", shape_.head_dim},
                {"HEADS", shape_.heads},
                {"KV_HEADS", shape_.kv_heads},
                {"SCORE_SCALE", op_.scale},
                {"WINDOW", op_.window},
                {"CAP", op_.cap},
                {"SINKS", op_.sinks.has_value()},
                {"QUERY_TOKENS", tile.tokens},
                {"SPLITS", tile.splits}});
    launch.choice = tile.choice;
    if (op_.bidirectional) launch.bind("Step", second_half(lowering_.target().buffers.step));
    if (op_.sinks) launch.bind("Sinks", lowering_.floats(*op_.sinks));
    return launch;
  }

  Launch over_cache(std::string_view shader, const Chosen<AttentionTile>& tile) {
    Launch launch = with_shapes(shader, tile);
    launch.bind("Queries", lowering_.place_of(op_.queries));
    const CachePlace keys = lowering_.cache_of(op_.keys);
    const CachePlace values = lowering_.cache_of(op_.values);
    launch.set({{"CACHE_INT8", shape_.int8}});
    launch.bind("Keys", keys.numbers);
    launch.bind("Values", values.numbers);
    if (keys.scales) launch.bind("KeyScales", *keys.scales);
    if (values.scales) launch.bind("ValueScales", *values.scales);
    const auto tiles =
        static_cast<std::uint32_t>(max_tiles(lowering_.plan().shape, lowering_.target().cache.sequences));
    const std::uint32_t runs = tile.tokens == 1 ? tokens_ : tiles * (kTileTokens / tile.tokens);
    launch.set_grid(shape_.heads / tile.heads, runs, tile.splits);
    launch.cost.bytes_per_key = keys.row_bytes + values.row_bytes;
    launch.cost.flops_per_key = std::uint64_t{op_.bidirectional ? 8U : 4U} * shape_.heads * shape_.head_dim;
    launch.cost.window = op_.window;
    return launch;
  }

  void finish(Launch launch) {
    launch.set({{"OUT_F16", lowering_.format_of(op_.out) == Format::f16}});
    launch.bind("Out", lowering_.place_of(op_.out));
    lowering_.add(std::move(launch));
  }

  Lowering& lowering_;
  const op::Attention& op_;
  std::uint32_t tokens_;
  AttentionShape shape_;
};

}  // namespace

void quantize_into_cache(Lowering& lowering, ValueId value) {
  constexpr int kThreads = 64;
  const CachePlace cache = lowering.cache_of(value);
  Launch launch = lowering.launch_over(Rows::tokens, "quantize_cache", kThreads);
  launch.set({{"COLS", lowering.cols(value)}, {"POOL", lowering.plan().value(value).pool}});
  launch.bind("In", lowering.place_of(value));
  launch.bind("Codes", cache.numbers);
  launch.bind("Scales", cache.scales.value());
  launch.set_grid(ceil_div(lowering.capacity(Rows::tokens) * ceil_div(lowering.cols(value), kGroupWeights), kThreads));
  lowering.add(std::move(launch));
}

void lower_op(Lowering& lowering, const op::Attention& op) {
  if (op.head_dim > kMaxHeadDim) {
    fail(ErrorKind::unsupported,
         "The GPU kernels take heads of up to {} dims, and this model's have {}. Use --backend cpu.", kMaxHeadDim,
         op.head_dim);
  }
  AttentionLowering(lowering, op).add();
}

}  // namespace scoria::vulkan
