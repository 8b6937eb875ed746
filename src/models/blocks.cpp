#include "models/blocks.hpp"

#include <cmath>

namespace scoria::models {

Tensor token_embedding(Graph& graph, const Weights& model) {
  return embed_tokens(graph, model.matrix("token_embd", model.config().vocab_size, model.config().width));
}

Tensor scaled_embedding(Graph& graph, const Weights& model) {
  return token_embedding(graph, model) * static_cast<float>(std::sqrt(model.config().width));
}

Tensor project(Tensor x, const Weights& w, std::string_view module, int size) {
  return w.linear(module, size, x.cols())(x);
}

Norm plain_rms(const Weights& w, int head_dim) {
  return {.kind = Norm::Kind::rms, .eps = w.settings().epsilon(kRmsEpsilon), .head_dim = head_dim};
}

Tensor rms_norm(Tensor x, const Weights& w, std::string_view module, int head_dim) {
  Norm norm = plain_rms(w, head_dim);
  norm.scale = w.vector(module, head_dim > 0 ? head_dim : x.cols());
  return normalize(x, norm);
}

Tensor layer_norm(Tensor x, const Weights& w, std::string_view module) {
  return normalize(x, {.kind = Norm::Kind::layer,
                       .eps = w.settings().epsilon(kLayerNormEpsilon),
                       .scale = w.vector(module, x.cols()),
                       .shift = w.bias(module, 1, x.cols())});
}

int ffn_width(const Layer& w) {
  const auto width = w.settings().layer_size(kFfnWidth, w.index, kMaxWidth);
  if (!width) w.settings().reject(kFfnWidth, "a size");
  return *width;
}

Tensor gated_mlp(Tensor x, const Weights& w, Tensor (*activation)(Tensor), int hidden) {
  const Tensor gate = project(x, w, "ffn_gate", hidden);
  const Tensor up = project(x, w, "ffn_up", hidden);
  return project(activation(gate) * up, w, "ffn_down", x.cols());
}

Tensor swiglu_mlp(Tensor x, const Layer& w) {
  return gated_mlp(x, w, silu, ffn_width(w));
}

float read_cap(const Settings& settings, const Key& key) {
  return static_cast<float>(settings.number(key, 0, kMaxMultiplier).value_or(0));
}

Tensor unembed(Tensor x, const Weights& model) {
  return linear(x, model.matrix("output", model.config().vocab_size, x.cols()));
}

Tensor output_rms_norm(Tensor x, const Weights& model) {
  return rms_norm(x, model, "output_norm");
}

Tensor normed_head(Tensor x, const Weights& model) {
  return unembed(output_rms_norm(x, model), model);
}

Tensor capped_head(Tensor x, const Weights& model) {
  return soft_cap(normed_head(x, model), read_cap(model.settings(), kLogitCap));
}

}  // namespace scoria::models
