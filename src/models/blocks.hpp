// The parts that families share, other than attention and experts. `module` names the weights that a part uses.
#pragma once

#include <string_view>

#include "models/family.hpp"

namespace scoria::models {

inline constexpr Key kFfnWidth{"intermediate_size", "feed_forward_length", "n_inner"};
inline constexpr Key kRmsEpsilon{"rms_norm_eps", "attention.layer_norm_rms_epsilon", "layer_norm_epsilon"};
inline constexpr Key kLayerNormEpsilon{"layer_norm_eps", "attention.layer_norm_epsilon", "layer_norm_epsilon"};
inline constexpr Key kLogitCap{"final_logit_softcapping", "final_logit_softcapping"};

Tensor token_embedding(Graph& graph, const Weights& model);
Tensor scaled_embedding(Graph& graph, const Weights& model);  // times the square root of the width

// To `size` columns, with a bias if the checkpoint has one.
Tensor project(Tensor x, const Weights& w, std::string_view module, int size);

// Without a scale. A `head_dim` normalizes each head apart.
Norm plain_rms(const Weights& w, int head_dim = 0);
Tensor rms_norm(Tensor x, const Weights& w, std::string_view module, int head_dim = 0);
Tensor layer_norm(Tensor x, const Weights& w, std::string_view module);

int ffn_width(const Layer& w);

// down(activation(gate(x)) * up(x))
Tensor gated_mlp(Tensor x, const Weights& w, Tensor (*activation)(Tensor), int hidden);
Tensor swiglu_mlp(Tensor x, const Layer& w);

// The bound of a soft cap, or 0 for none.
float read_cap(const Settings& settings, const Key& key);

Tensor unembed(Tensor x, const Weights& model);
Tensor normed_head(Tensor x, const Weights& model);
Tensor capped_head(Tensor x, const Weights& model);

}  // namespace scoria::models
