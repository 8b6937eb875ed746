// GPT-2: pre-norm with LayerNorm, learned positions, GELU, and biases throughout.
// Reference: transformers, modeling_gpt2.py.
#include <array>

#include "formats/conversions.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

Tensor embed(Graph& graph, const Weights& model) {
  const ModelConfig& c = model.config();
  const Tensor tokens = token_embedding(graph, model);
  return tokens + embed_positions(graph, model.matrix("position_embd", c.context_length, c.width));
}

Tensor gelu_mlp(Tensor x, const Layer& w) {
  const int hidden = w.settings().has(kFfnWidth) ? ffn_width(w) : 4 * x.cols();
  return project(gelu(project(x, w, "ffn_up", hidden)), w, "ffn_down", x.cols());
}

Tensor layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.rope = std::nullopt;
  if (w.settings().flag({"scale_attn_weights"}) == false) attention.scale = 1;

  const QkvWeights qkv = read_fused_qkv(w, attention.query_width(), attention.kv_width());
  x = x + self_attention(layer_norm(x, w, "attn_norm"), w, attention, qkv);
  return x + gelu_mlp(layer_norm(x, w, "ffn_norm"), w);
}

Tensor last_norm(Tensor x, const Weights& model) {
  return layer_norm(x, model, "output_norm");
}

Tensor head(Tensor x, const Weights& model) {
  return unembed(last_norm(x, model), model);
}

constexpr auto kVariants = std::to_array<Variant>({
    {"gpt2", "gpt2", R"({
        "vocab_size": 50257, "n_positions": 1024, "n_layer": 12, "n_embd": 768, "n_inner": null, "n_head": 12,
        "max_position_embeddings": null, "num_hidden_layers": null, "hidden_size": null, "num_attention_heads": null,
        "layer_norm_epsilon": 1e-5, "scale_attn_weights": true, "tie_word_embeddings": true})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"token_embd", "wte"},
    {"position_embd", "wpe"},
    {"output_norm", "ln_f", kAlways},
    {"attn_norm", "ln_1", kAlways},
    {"attn_qkv", "attn.c_attn", kAlways, transposed},
    {"attn_output", "attn.c_proj", kAlways, transposed},
    {"ffn_norm", "ln_2", kAlways},
    {"ffn_up", "mlp.c_fc", kAlways, transposed},
    {"ffn_down", "mlp.c_proj", kAlways, transposed},
});

}  // namespace

extern const Family kGpt2{
    .files = {.variants = kVariants,
              .accepted = R"({"activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
                              "scale_attn_by_inverse_layer_idx": [false], "add_cross_attention": [false]})",
              .modules = kModules,
              .layers = "h"},
    .embed = embed,
    .layer = layer,
    .head = head,
    .last_norm = last_norm,
};

}  // namespace scoria::models
