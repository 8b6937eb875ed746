// Qwen3.5, 3.6 and 3.8: three layers of gated delta-net to each one of gated attention. The MLP may be a mixture of
// experts beside one expert that every token uses. For text, their multimodal RoPE is the ordinary one.
// Reference: transformers, modeling_qwen3_5.py and modeling_qwen3_5_moe.py.
#include <fmt/format.h>

#include <array>

#include "formats/conversions.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {

int qwen35::read_value_width(const Settings& settings) {
  if (settings.from_gguf()) return settings.size(kValueWidth);
  return settings.size(kValueHeads, kMaxHeads) * settings.size({"linear_value_head_dim"}, kMaxHeadDim);
}

namespace {

using namespace qwen35;

constexpr Key kRecurrentLayers{.gguf = "attention.recurrent_layers"};

bool is_recurrent(const Layer& w) {
  const Settings& settings = w.settings();
  const std::optional<bool> listed = settings.from_gguf() ? settings.layer_flag(kRecurrentLayers, w.index)
                                                          : settings.layer_has_type(w.index, "linear_attention");
  return listed ? *listed : !w.ends_period(settings.size(kPeriod, kMaxLayers));
}

DeltaNet read_delta_net(const Layer& w) {
  const Settings& settings = w.settings();
  const int key_heads = settings.size(kKeyHeads, kMaxHeads);
  const int value_heads = settings.size(kValueHeads, kMaxHeads);
  const int value_width = read_value_width(settings);
  if (value_heads % key_heads != 0 || value_width % value_heads != 0) {
    settings.fail_inconsistent(
        fmt::format("{} value heads cannot share {} key heads and a width of {}", value_heads, key_heads, value_width));
  }
  return {
      .key_heads = key_heads,
      .value_heads = value_heads,
      .key_dim = settings.size(kKeyDim, kMaxStateDim),
      .value_dim = value_width / value_heads,
      // The converter reorders the value heads in every tensor.
      .sharing = settings.from_gguf() ? DeltaNet::Sharing::tiled : DeltaNet::Sharing::grouped,
      .decay_rate = w.tensor("ssm_a", 1, value_heads),
      .decay_bias = w.tensor("ssm_dt.bias", 1, value_heads),
  };
}

Tensor gated_delta_net(Tensor x, const Layer& w) {
  const int tap_count = w.settings().size(kTaps, kMaxTaps);
  const DeltaNet net = read_delta_net(w);
  const int value_width = net.value_heads * net.value_dim;
  const Tensor qkv = project(x, w, "attn_qkv", 2 * net.key_heads * net.key_dim + value_width);
  const Tensor gate = silu(project(x, w, "attn_gate", value_width));
  const Tensor decay = project(x, w, "ssm_alpha", net.value_heads);
  const Tensor strength = project(x, w, "ssm_beta", net.value_heads);

  const Weight taps = w.matrix("ssm_conv1d", qkv.cols(), tap_count);
  const Tensor mixed = delta_rule(convolve_silu(qkv, taps, std::nullopt, w.index), decay, strength, net, w.index);
  return project(rms_norm(mixed, w, "ssm_norm", net.value_dim) * gate, w, "ssm_out", x.cols());
}

// Files have each head's query, then its gate. This has all queries, then all gates.
Linear queries_then_gates(const Layer& w, const Linear& stored, int head_dim) {
  Linear sorted{w.derive("sorted attn_q.weight", [&] { return deinterleave_rows(stored.weight, head_dim, 1); })};
  if (stored.bias) {
    sorted.bias = w.derive("sorted attn_q.bias", [&] { return deinterleave_columns(*stored.bias, head_dim); });
  }
  return sorted;
}

Tensor gated_attention(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.qk_norm = QkNorm::per_head;
  const int query_width = attention.query_width();
  const QkvWeights qkv = read_qkv(w, 2 * query_width, attention.kv_width());
  const Linear sorted = queries_then_gates(w, qkv.q, attention.head_dim);

  Tensor q = sorted.slice(0, query_width)(x);
  Tensor k = qkv.k(x);
  const Tensor v = qkv.v(x);
  const Tensor gate = sigmoid(sorted.slice(query_width, query_width)(x));
  q = prepare_queries(q, w, attention);
  k = prepare_keys(k, w, attention);
  return project(causal_attention(q, k, v, options_for(w, attention)) * gate, w, "attn_output", x.cols());
}

// The share scales the hidden row, which is narrower than the output and leaves the last product free to add to `x`.
Tensor shared_expert(Tensor x, const Layer& w) {
  const int hidden = w.settings().size(kSharedWidth);
  const Tensor gate = project(x, w, "ffn_gate_shexp", hidden);
  const Tensor up = project(x, w, "ffn_up_shexp", hidden);
  const Tensor share = sigmoid(project(x, w, "ffn_gate_inp_shexp", 1));
  return project(silu(gate) * up * share, w, "ffn_down_shexp", x.cols());
}

Tensor add_mlp(Tensor x, const Layer& w) {
  const Tensor normed = rms_norm(x, w, "post_attention_norm");
  if (count_experts(w.settings()) == 0) return x + swiglu_mlp(normed, w);
  const Tensor scores = score_experts(normed, w);
  x = x + shared_expert(normed, w);
  return x + mix_experts(normed, scores, read_mixture(w));
}

Tensor layer(Tensor x, const Layer& w) {
  return add_mlp(x + (is_recurrent(w) ? gated_delta_net : gated_attention)(rms_norm(x, w, "attn_norm"), w), w);
}

// One projection of both rows side by side, here as the sum of its halves, and then a layer of attention.
// Reference: transformers, MtpLayer in modeling_layers.py.
Tensor draft_head(Tensor hidden, Tensor embedded, const Layer& w) {
  const int width = hidden.cols();
  const Linear halves{
      w.derive("stacked nextn.eh_proj", [&] { return stack_halves(w.matrix("nextn.eh_proj", width, 2L * width)); })};
  Tensor x = halves.slice(0, width)(rms_norm(embedded, w, "nextn.enorm"));
  x = x + halves.slice(width, width)(rms_norm(hidden, w, "nextn.hnorm"));
  x = add_mlp(x + gated_attention(rms_norm(x, w, "attn_norm"), w), w);
  return rms_norm(x, w, "nextn.shared_head_norm");
}

constexpr auto kVariants = std::to_array<Variant>({
    {"qwen3_5_text", "qwen35", R"({
        "vocab_size": 248320, "max_position_embeddings": 32768, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 12288, "num_attention_heads": 16, "num_key_value_heads": 4, "head_dim": 256,
        "rms_norm_eps": 1e-6, "attention_bias": false, "partial_rotary_factor": 0.25, "layer_types": null,
        "full_attention_interval": 4, "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128,
        "linear_value_head_dim": 128, "linear_num_key_heads": 16, "linear_num_value_heads": 32})"},
    {"qwen3_5_moe_text", "qwen35moe", R"({
        "vocab_size": 248320, "max_position_embeddings": 32768, "num_hidden_layers": 40, "hidden_size": 2048,
        "num_attention_heads": 16, "num_key_value_heads": 2, "head_dim": 256, "rms_norm_eps": 1e-6,
        "attention_bias": false, "partial_rotary_factor": 0.25, "layer_types": null, "full_attention_interval": 4,
        "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
        "linear_num_key_heads": 16, "linear_num_value_heads": 32, "num_experts": 256, "num_experts_per_tok": 8,
        "moe_intermediate_size": 512, "shared_expert_intermediate_size": 512})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"output_norm", "norm", {}, plus_one},
    {"attn_norm", "input_layernorm", {}, plus_one},
    {"attn_q_norm", "self_attn.q_norm", {}, plus_one},
    {"attn_k_norm", "self_attn.k_norm", {}, plus_one},
    {"post_attention_norm", "post_attention_layernorm", {}, plus_one},
    {"attn_qkv", "linear_attn.in_proj_qkv"},
    {"attn_gate", "linear_attn.in_proj_z"},
    {"ssm_alpha", "linear_attn.in_proj_a"},
    {"ssm_beta", "linear_attn.in_proj_b"},
    {"ssm_conv1d", "linear_attn.conv1d"},
    {"ssm_a", "linear_attn.A_log", {}, negated_exp},
    {"ssm_dt.bias", "linear_attn.dt_bias"},
    {"ssm_norm", "linear_attn.norm"},
    {"ssm_out", "linear_attn.out_proj"},
    {"ffn_gate_inp_shexp", "mlp.shared_expert_gate"},
    {"ffn_gate_shexp", "mlp.shared_expert.gate_proj"},
    {"ffn_up_shexp", "mlp.shared_expert.up_proj"},
    {"ffn_down_shexp", "mlp.shared_expert.down_proj"},
    {"nextn.eh_proj", "fc"},
    {"nextn.enorm", "pre_fc_norm_embedding", {}, plus_one},
    {"nextn.hnorm", "pre_fc_norm_hidden", {}, plus_one},
    {"nextn.shared_head_norm", "norm", {}, plus_one},
});

constexpr auto kUnused = std::to_array<std::string_view>({"visual."});

}  // namespace

extern const Family kQwen35{
    .files = {.variants = kVariants,
              .accepted = R"({"hidden_act": ["silu", "swish"], "attn_output_gate": [true],
                              "output_gate_type": ["silu", "swish"]})",
              .gguf_settings = R"({"expert_count": 0, "full_attention_interval": 4})",
              .modules = kModules,
              .unused = kUnused,
              .draft_head = "mtp."},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
    .draft_head = draft_head,
};

}  // namespace scoria::models
