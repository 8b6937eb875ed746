// Granite 3: Llama with constant factors on the embedding, the scores, each branch and the logits.
// Reference: transformers, modeling_granite.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {
namespace {

using namespace granite;

constexpr Key kHasRope{.gguf = "rope.scaling.finetuned"};  // which the converter puts to this use

float factor(const Weights& w, const Key& key, float otherwise = 1) {
  return static_cast<float>(w.settings().multiplier(key).value_or(otherwise));
}

Tensor embed(Graph& graph, const Weights& model) {
  return token_embedding(graph, model) * factor(model, kEmbeddingFactor);
}

Tensor layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.scale = factor(w, kScoreFactor, attention.scale);
  if (w.settings().flag(kHasRope) == false) w.settings().refuse(kHasRope);

  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, attention) * factor(w, kBranchFactor);
  return x + swiglu_mlp(rms_norm(x, w, "ffn_norm"), w) * factor(w, kBranchFactor);
}

Tensor head(Tensor x, const Weights& model) {
  return normed_head(x, model) * (1 / factor(model, kLogitDivisor));
}

constexpr auto kVariants = std::to_array<Variant>({
    {"granite", "granite", R"({
        "vocab_size": 32000, "max_position_embeddings": 2048, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-6, "attention_bias": false,
        "mlp_bias": false, "embedding_multiplier": 1, "attention_multiplier": 1, "residual_multiplier": 1,
        "logits_scaling": 1})"},
});

}  // namespace

extern const Family kGranite{
    .files = {.variants = kVariants,
              .gguf_settings =
                  R"({"embedding_scale": 1, "attention.scale": null, "residual_scale": 1, "logit_scale": 1})",
              .gguf_permutes_heads = true},
    .embed = embed,
    .layer = layer,
    .head = head,
};

}  // namespace scoria::models
