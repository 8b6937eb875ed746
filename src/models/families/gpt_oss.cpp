// gpt-oss: attention with a sink for each head and a window in every other layer, then a mixture of clamped SwiGLU
// experts. Every projection has a bias.
// Reference: transformers, modeling_gpt_oss.py.
#include <array>
#include <utility>

#include "formats/conversions.hpp"
#include "formats/tensor_pool.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {
namespace {

Tensor clamped_experts(Tensor x, const Layer& w) {
  Mixture mixture = read_mixture(w);
  mixture.activation = Activation::clamped_silu;
  const Tensor scores = score_experts(x, w);
  return mix_experts(x, scores, std::move(mixture));
}

Tensor layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.sinks = w.vector("attn_sinks", attention.heads);
  if (!is_local_by_period(w.settings(), w.index, gpt_oss::kPeriod)) attention.window = 0;

  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, attention);
  return x + clamped_experts(rms_norm(x, w, "post_attention_norm"), w);
}

// The experts are published as MXFP4. In a float type, each is [in, out].
Weight expert_stack(TensorPool& pool, const std::string& name) {
  return (pool.has_any(name + "_blocks") ? repacked_mxfp4 : transposed)(pool, name);
}

// Even outputs are the gate's, and odd ones are up's.
Weight gate_and_up_stack(TensorPool& pool, const std::string& name) {
  const std::vector<std::int64_t> shape = pool.peek(pool.has_any(name + "_blocks") ? name + "_blocks" : name).shape;
  return deinterleave_rows(expert_stack(pool, name), 1, shape.empty() ? 1 : shape.front());
}

Weight gate_and_up_biases(TensorPool& pool, const std::string& name) {
  return deinterleave_columns(pool.take(name), 1);
}

constexpr auto kVariants = std::to_array<Variant>({
    {"gpt_oss", "gpt-oss", R"({
        "vocab_size": 201088, "max_position_embeddings": 131072, "num_hidden_layers": 36, "hidden_size": 2880,
        "intermediate_size": 2880, "num_attention_heads": 64, "num_key_value_heads": 8, "head_dim": 64,
        "rms_norm_eps": 1e-5, "attention_bias": true, "sliding_window": 128, "layer_types": null,
        "num_local_experts": 128, "num_experts_per_tok": 4, "rope_theta": 150000, "rope_parameters": {
          "rope_type": "yarn", "factor": 32, "truncate": false, "original_max_position_embeddings": 4096}})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"attn_sinks.weight", "self_attn.sinks"},
    {"ffn_gate_inp", "mlp.router", kAlways},
    {"ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj", {}, gate_and_up_stack},
    {"ffn_gate_up_exps.bias", "mlp.experts.gate_up_proj_bias", kAlways, gate_and_up_biases},
    {"ffn_down_exps.weight", "mlp.experts.down_proj", {}, expert_stack},
    {"ffn_down_exps.bias", "mlp.experts.down_proj_bias", kAlways},
    {.gguf = "ffn_gate_exps", .bias = kAlways},
    {.gguf = "ffn_up_exps", .bias = kAlways},
});

}  // namespace

extern const Family kGptOss{
    .files = {.variants = kVariants,
              .accepted = R"({"swiglu_limit": [7]})",
              .quant_method = "mxfp4",
              // Most files do not say how YaRN's blend is rounded. The model was trained without.
              .gguf_settings = R"({"attention.sliding_window": 128, "attention.sliding_window_pattern": null,
                                   "expert_count": null, "rope.scaling.yarn_truncate": false})",
              .modules = kModules},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
