#pragma once

#include <optional>

#include "formats/architecture.hpp"
#include "graph/graph.hpp"
#include "models/weights.hpp"

namespace scoria::models {

Tensor output_rms_norm(Tensor x, const Weights& model);

// An architecture: how its files look, and its arithmetic as functions over lazy tensors. The engine writes the loop,
// so it can cut between layers.
struct Family {
  Architecture files;
  Tensor (*embed)(Graph& graph, const Weights& model);  // -> [tokens, width]
  Tensor (*layer)(Tensor x, const Layer& layer);        // [tokens, width] -> [tokens, width]
  Tensor (*head)(Tensor x, const Weights& model);       // [rows, width] -> [rows, vocabulary]; null in an encoder
  // What the head does before it unembeds. Embeddings are pooled from its result.
  Tensor (*last_norm)(Tensor x, const Weights& model) = output_rms_norm;
  // Makes Layer::side_input from the tokens, in a family that has one.
  std::optional<Tensor> (*side_input)(Graph& graph, const Weights& model) = nullptr;
  // A multi-token head. From a token's last_norm() and the next token's embedding, it guesses that one's last_norm().
  Tensor (*draft_head)(Tensor hidden, Tensor embedded, const Layer& layer) = nullptr;
};

}  // namespace scoria::models
