// Llama 1 to 3.2, TinyLlama, SmolLM2 and Mistral: pre-norm, rotary positions, grouped queries, SwiGLU.
// Reference: transformers, modeling_llama.py.
#include "models/blocks.hpp"
#include "models/family.hpp"

namespace scoria::models {
namespace {

Tensor self_attention(Tensor x, const Layer& w) {
  const ModelConfig& c = w.config();
  const Tensor q = rope(project(x, w, "attn_q", c.heads * c.head_dim), w.rope);
  const Tensor k = rope(project(x, w, "attn_k", c.kv_heads * c.head_dim), w.rope);
  const Tensor v = project(x, w, "attn_v", c.kv_heads * c.head_dim);
  return attend(q, k, v, w);
}

Tensor layer(Tensor x, const Layer& w) {
  x = x + self_attention(rms_norm(x, w, "attn_norm"), w);
  return x + swiglu_mlp(rms_norm(x, w, "ffn_norm"), w);
}

Tensor head(Tensor x, const Weights& model) {
  return unembed(rms_norm(x, model, "output_norm"), model);
}

}  // namespace

extern const Family kLlama{.name = "llama", .embed = token_embedding, .layer = layer, .head = head};

}  // namespace scoria::models
