// Phi-3, 3.5 and 4: Llama with Q, K and V in one matrix, and the gate and up in another. RoPE may cover part of a head.
// Reference: transformers, modeling_phi3.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

Tensor fused_mlp(Tensor x, const Layer& w) {
  const int hidden = ffn_width(w);
  const Linear both = w.linear("ffn_up", 2 * hidden, x.cols());
  const Tensor gate = both.slice(0, hidden)(x);
  const Tensor up = both.slice(hidden, hidden)(x);
  return project(silu(gate) * up, w, "ffn_down", x.cols());
}

Tensor layer(Tensor x, const Layer& w) {
  const Attention attention = read_attention(w);
  const QkvWeights qkv = read_fused_qkv(w, attention.query_width(), attention.kv_width());
  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, attention, qkv);
  return x + fused_mlp(rms_norm(x, w, "ffn_norm"), w);
}

constexpr auto kVariants = std::to_array<Variant>({
    {"phi3", "phi3", R"({
        "vocab_size": 32064, "max_position_embeddings": 4096, "original_max_position_embeddings": 4096,
        "num_hidden_layers": 32, "hidden_size": 3072, "intermediate_size": 8192, "num_attention_heads": 32,
        "rms_norm_eps": 1e-5, "partial_rotary_factor": 1, "sliding_window": null})"},
});

constexpr auto kModules = std::to_array<Module>({{"attn_qkv", "self_attn.qkv_proj"}, {"ffn_up", "mlp.gate_up_proj"}});

}  // namespace

extern const Family kPhi3{
    .files = {.variants = kVariants, .gguf_settings = R"({"attention.sliding_window": 0})", .modules = kModules},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
