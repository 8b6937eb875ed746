#pragma once

#include <string_view>

#include "graph/graph.hpp"
#include "models/weights.hpp"

namespace scoria::models {

// An architecture, as three functions over lazy tensors. The engine writes the loop, so it can cut between any layers.
struct Family {
  std::string_view name;                                // as in ModelConfig::family
  Tensor (*embed)(Graph& graph, const Weights& model);  // -> [tokens, width]
  Tensor (*layer)(Tensor x, const Layer& layer);        // [tokens, width] -> [tokens, width]
  Tensor (*head)(Tensor x, const Weights& model);       // [rows, width] -> [rows, vocabulary]
};

// Throws for a name that is not in the registry.
const Family& find_family(std::string_view name);

}  // namespace scoria::models
