// The parts that families share. `module` names the weights that a part uses.
#pragma once

#include <string_view>

#include "graph/graph.hpp"
#include "models/weights.hpp"

namespace scoria::models {

Tensor token_embedding(Graph& graph, const Weights& model);

// To `size` columns, with a bias if the checkpoint has one.
Tensor project(Tensor x, const Weights& w, std::string_view module, int size);

Tensor rms_norm(Tensor x, const Weights& w, std::string_view module);
Tensor layer_norm(Tensor x, const Weights& w, std::string_view module);

// Causal attention over the layer's cache, then the output projection.
Tensor attend(Tensor queries, Tensor keys, Tensor values, const Layer& w);

Tensor swiglu_mlp(Tensor x, const Weights& w);
Tensor gelu_mlp(Tensor x, const Weights& w);

Tensor unembed(Tensor x, const Weights& model);

}  // namespace scoria::models
