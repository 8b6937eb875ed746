// Llama 1 to 3.3, TinyLlama, SmolLM2, Mistral and Mixtral: pre-norm, rotary positions, grouped queries, and SwiGLU or a
// mixture of experts.
// Reference: transformers, modeling_llama.py and modeling_mixtral.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"

namespace scoria::models {
namespace {

Tensor feed_forward(Tensor x, const Layer& w) {
  if (count_experts(w.settings()) == 0) return swiglu_mlp(x, w);
  const Tensor scores = score_experts(x, w);
  return mix_experts(x, scores, read_mixture(w));
}

Tensor layer(Tensor x, const Layer& w) {
  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, read_attention(w));
  return x + feed_forward(rms_norm(x, w, "ffn_norm"), w);
}

constexpr auto kVariants = std::to_array<Variant>({
    {"llama", "llama", R"({
        "vocab_size": 32000, "max_position_embeddings": 2048, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-6, "attention_bias": false,
        "mlp_bias": false})"},
    {"mistral", "llama", R"({
        "vocab_size": 32000, "max_position_embeddings": 131072, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8, "rms_norm_eps": 1e-6,
        "sliding_window": 4096})",
     R"({"layer_types": []})"},  // with these, transformers takes it for a Ministral
    {"mixtral", "llama", R"({
        "vocab_size": 32000, "max_position_embeddings": 131072, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8, "rms_norm_eps": 1e-5,
        "rope_theta": 1e6, "sliding_window": null, "num_local_experts": 8, "num_experts_per_tok": 2})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"ffn_gate_inp", "block_sparse_moe.gate"},
    {"ffn_gate_inp", "mlp.gate"},
    {"ffn_gate.#", "block_sparse_moe.experts.#.w1"},
    {"ffn_up.#", "block_sparse_moe.experts.#.w3"},
    {"ffn_down.#", "block_sparse_moe.experts.#.w2"},
});

}  // namespace

extern const Family kLlama{
    .files = {.variants = kVariants,
              .gguf_settings = R"({"attention.sliding_window": 0, "expert_count": 0})",
              .gguf_permutes_heads = true,
              .modules = kModules},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
