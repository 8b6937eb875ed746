// OLMo 2: Llama with its norms after each branch instead of before, and one over all queries and one over all keys.
// Reference: transformers, modeling_olmo2.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

Tensor layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.qk_norm = QkNorm::whole;

  x = x + rms_norm(self_attention(x, w, attention), w, "post_attention_norm");
  return x + rms_norm(swiglu_mlp(x, w), w, "post_ffw_norm");
}

constexpr auto kVariants = std::to_array<Variant>({
    {"olmo2", "olmo2", R"({
        "vocab_size": 50304, "max_position_embeddings": 2048, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 11008, "num_attention_heads": 32, "rms_norm_eps": 1e-5, "attention_bias": false})"},
});

}  // namespace

extern const Family kOlmo2{
    .files = {.variants = kVariants},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
