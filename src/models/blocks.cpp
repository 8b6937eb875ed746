#include "models/blocks.hpp"

namespace scoria::models {

Tensor token_embedding(Graph& graph, const Weights& model) {
  return embed_tokens(graph, model.matrix("token_embd", model.config().vocab_size, model.config().width));
}

Tensor project(Tensor x, const Weights& w, std::string_view module, int size) {
  const Tensor product = linear(x, w.matrix(module, size, x.cols()));
  const std::optional<Weight> bias = w.optional_bias(module, size);
  return bias ? product + *bias : product;
}

Tensor rms_norm(Tensor x, const Weights& w, std::string_view module) {
  return normalize(x, {.kind = Norm::Kind::rms, .eps = w.config().norm_eps, .scale = w.scale(module, x.cols())});
}

Tensor layer_norm(Tensor x, const Weights& w, std::string_view module) {
  return normalize(x, {.kind = Norm::Kind::layer,
                       .eps = w.config().norm_eps,
                       .scale = w.scale(module, x.cols()),
                       .shift = w.bias(module, x.cols())});
}

Tensor attend(Tensor queries, Tensor keys, Tensor values, const Layer& w) {
  const ModelConfig& c = w.config();
  const Tensor mixed =
      causal_attention(queries, keys, values,
                       {.layer = w.index, .head_dim = c.head_dim, .scale = c.attention_scale, .window = c.window});
  return project(mixed, w, "attn_output", c.width);
}

Tensor swiglu_mlp(Tensor x, const Weights& w) {
  const Tensor gate = silu(project(x, w, "ffn_gate", w.config().ffn_width));
  const Tensor up = project(x, w, "ffn_up", w.config().ffn_width);
  return project(gate * up, w, "ffn_down", x.cols());
}

Tensor gelu_mlp(Tensor x, const Weights& w) {
  return project(gelu(project(x, w, "ffn_up", w.config().ffn_width)), w, "ffn_down", x.cols());
}

Tensor unembed(Tensor x, const Weights& model) {
  return linear(x, model.matrix("output", model.config().vocab_size, x.cols()));
}

}  // namespace scoria::models
