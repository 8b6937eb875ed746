#include "models/model.hpp"

#include <utility>

#include "formats/weight_store.hpp"
#include "models/family.hpp"
#include "models/rope_tables.hpp"

namespace scoria {

Model::Model(Checkpoint checkpoint, int context)
    : checkpoint_(std::move(checkpoint)),
      context_(context),
      ropes_(std::make_shared<models::RopeTables>(checkpoint_, context)) {
  // The family's own code says what it needs: one graph of the whole model asks for all of it.
  Graph graph({.tokens = 1, .outputs = 1, .depth = context});
  head(layers(embed(graph), 0, config().layers));
  checkpoint_.weights().check_all_used();
  cache_needs_ = scoria::cache_needs(graph.plan());
}

int Model::long_rope_after() const {
  return ropes_->long_after();
}

Tensor Model::embed(Graph& graph) const {
  return checkpoint_.family().embed(graph, models::Weights(checkpoint_));
}

Tensor Model::layers(Tensor x, int first, int end) const {
  const models::Family& family = checkpoint_.family();
  const std::optional<Tensor> side_input =
      family.side_input != nullptr ? family.side_input(*x.graph, models::Weights(checkpoint_)) : std::nullopt;
  for (int index = first; index < end; ++index) {
    x = family.layer(x, {models::Weights(checkpoint_, index), index, context_, *ropes_, side_input});
  }
  return x;
}

Tensor Model::head(Tensor x) const {
  return checkpoint_.family().head(x, models::Weights(checkpoint_));
}

}  // namespace scoria
