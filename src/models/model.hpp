#pragma once

#include "formats/checkpoint.hpp"
#include "graph/graph.hpp"
#include "models/family.hpp"

namespace scoria {

// A checkpoint joined to its family. Every graph that it builds sees each weight at the same address.
class Model {
 public:
  // Graphs may use the positions below `context`.
  Model(Checkpoint checkpoint, int context);

  const ModelConfig& config() const { return checkpoint_.config(); }
  int context() const { return context_; }

  Tensor embed(Graph& graph) const;
  Tensor layer(Tensor x, int index) const;
  Tensor head(Tensor x) const;

 private:
  Checkpoint checkpoint_;
  int context_;
  const models::Family* family_;
  Rope rope_;
};

}  // namespace scoria
