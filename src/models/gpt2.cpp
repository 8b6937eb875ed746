// GPT-2: pre-norm with LayerNorm, learned positions, GELU, and biases throughout.
// Reference: transformers, modeling_gpt2.py.
#include "models/blocks.hpp"
#include "models/family.hpp"

namespace scoria::models {
namespace {

Tensor embed(Graph& graph, const Weights& model) {
  const ModelConfig& c = model.config();
  const Tensor tokens = token_embedding(graph, model);
  return tokens + embed_positions(graph, model.matrix("position_embd", c.context_length, c.width));
}

// Q, K and V are stored as one matrix. Taken as three, K and V can be written straight to the cache.
Tensor self_attention(Tensor x, const Layer& w) {
  const int width = x.cols();
  const Weight weight = w.matrix("attn_qkv", 3 * width, width);
  const Weight bias = w.bias("attn_qkv", 3 * width);
  const auto third = [&](std::int64_t part) {
    return linear(x, weight.slice_rows(part * width, width)) + bias.slice_cols(part * width, width);
  };
  const Tensor q = third(0);
  const Tensor k = third(1);
  const Tensor v = third(2);
  return attend(q, k, v, w);
}

Tensor layer(Tensor x, const Layer& w) {
  x = x + self_attention(layer_norm(x, w, "attn_norm"), w);
  return x + gelu_mlp(layer_norm(x, w, "ffn_norm"), w);
}

Tensor head(Tensor x, const Weights& model) {
  return unembed(layer_norm(x, model, "output_norm"), model);
}

}  // namespace

extern const Family kGpt2{.name = "gpt2", .embed = embed, .layer = layer, .head = head};

}  // namespace scoria::models
