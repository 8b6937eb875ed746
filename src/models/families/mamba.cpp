// Mamba: no attention and no MLP. Each layer is a gated, selective state-space scan behind a short convolution.
// Reference: transformers, modeling_mamba.py.
#include <algorithm>
#include <array>
#include <vector>

#include "base/json.hpp"
#include "base/math.hpp"
#include "formats/conversions.hpp"
#include "models/blocks.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {
namespace {

using namespace mamba;

int inner_width(const Layer& w) {
  const Settings& settings = w.settings();
  if (settings.from_gguf() || settings.has(kInnerWidth)) return settings.size(kInnerWidth);
  return w.config().width * settings.size({"expand"}, kMaxWidth / w.config().width);
}

int interval_rank(const Layer& w) {
  const Json* stated = w.settings().fields().find(kIntervalRank.json);
  return stated != nullptr && *stated == "auto" ? ceil_div(w.config().width, 16) : w.settings().size(kIntervalRank);
}

// Zeros for the columns past the weight's own.
Weight widened(const Weight& weight, int cols) {
  std::vector<float> values(weight.rows * cols);
  for (std::int64_t row = 0; row < weight.rows; ++row) {
    weight.decode_row(row, std::span(values).subspan(row * cols, weight.cols));
  }
  return make_weight(weight.name, weight_type("F32"), weight.rows, cols, values);
}

// What makes the scan selective: each token chooses its step's length, what it writes and what it reads.
ScanInputs selections(Tensor u, const Layer& w) {
  const int size = w.settings().size(kStateSize, kMaxStateDim);
  const int rank = interval_rank(w);
  const Linear all = w.linear("ssm_x", rank + 2 * size, u.cols());
  Linear interval = w.linear("ssm_dt", u.cols(), rank);
  // A rank that kernels cannot take borrows the next rows, and gives them no weight.
  const int whole_rank = std::min(round_up(rank, kWidthMultiple), rank + 2 * size);
  if (whole_rank != rank)
    interval.weight = w.derive("wide ssm_dt", [&] { return widened(interval.weight, whole_rank); });

  const Tensor low_rank = all.slice(0, whole_rank)(u);
  const Tensor write = all.slice(rank, size)(u);
  const Tensor read = all.slice(rank + size, size)(u);
  return {.interval = interval(low_rank),
          .write = write,
          .read = read,
          .rates = w.tensor("ssm_a", u.cols(), size),
          .skip = w.tensor("ssm_d", 1, u.cols())};
}

Tensor mixer(Tensor x, const Layer& w) {
  const int inner = inner_width(w);
  const Linear both = w.linear("ssm_in", 2 * inner, x.cols());
  Tensor u = both.slice(0, inner)(x);
  const Tensor gate = silu(both.slice(inner, inner)(x));

  const Linear taps = w.linear("ssm_conv1d", inner, w.settings().size(kTaps, kMaxTaps));
  u = convolve_silu(u, taps.weight, taps.bias, w.index);
  return project(selective_scan(u, selections(u, w), w.index) * gate, w, "ssm_out", x.cols());
}

Tensor layer(Tensor x, const Layer& w) {
  return x + mixer(rms_norm(x, w, "attn_norm"), w);
}

// It has no limit on positions. This one is the converter's.
constexpr auto kVariants = std::to_array<Variant>({
    {"mamba", "mamba", R"({
        "vocab_size": 50280, "max_position_embeddings": 1048576, "num_hidden_layers": 32, "hidden_size": 768,
        "expand": 2, "intermediate_size": null, "state_size": 16, "conv_kernel": 4, "time_step_rank": "auto",
        "layer_norm_epsilon": 1e-5, "use_bias": false, "use_conv_bias": true, "tie_word_embeddings": true})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"token_embd", "backbone.embeddings"},
    {"token_embd", "backbone.embedding"},
    {"output_norm", "backbone.norm_f"},
    {"attn_norm", "norm"},
    {"ssm_in", "mixer.in_proj", "use_bias"},
    {"ssm_conv1d", "mixer.conv1d", "use_conv_bias"},
    {"ssm_x", "mixer.x_proj"},
    {"ssm_dt", "mixer.dt_proj", kAlways},
    {"ssm_a", "mixer.A_log", {}, negated_exp},
    {"ssm_d", "mixer.D"},
    {"ssm_out", "mixer.out_proj", "use_bias"},
});

}  // namespace

extern const Family kMamba{
    .files = {.variants = kVariants, .modules = kModules, .layers = "backbone.layers"},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
