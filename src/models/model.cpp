#include "models/model.hpp"

#include <utility>
#include <vector>

#include "formats/weight_store.hpp"
#include "models/family.hpp"
#include "models/rope_tables.hpp"

namespace scoria {
namespace {

// As in transformers, an id outside the vocabulary has no effect.
std::optional<Weight> suppressing_bias(std::span<const TokenId> tokens, int vocab_size) {
  if (tokens.empty()) return std::nullopt;
  std::vector<float> bias(static_cast<std::size_t>(vocab_size));
  for (const TokenId token : tokens) {
    if (token >= 0 && token < vocab_size) bias[static_cast<std::size_t>(token)] = kSuppressingBias;
  }
  return make_weight("suppress_tokens", weight_type("F32"), 1, vocab_size, bias);
}

}  // namespace

Model::Model(Checkpoint checkpoint, int context, std::span<const TokenId> suppressed_tokens)
    : checkpoint_(std::move(checkpoint)),
      context_(context),
      ropes_(std::make_shared<models::RopeTables>(checkpoint_, context)) {
  // The family's own code says what it needs: one graph of the whole model asks for all of it.
  Graph graph({.tokens = 1, .outputs = 1, .depth = context});
  const Tensor hidden = layers(embed(graph), 0, config().layers);
  if (checkpoint_.generates()) {
    head(hidden);
  } else {
    last_norm(hidden);
    models::Weights(checkpoint_).ignore("output");
  }
  checkpoint_.weights().check_all_used();
  cache_needs_ = scoria::cache_needs(graph.plan());
  suppression_ = suppressing_bias(kept_tokens().rows_of(suppressed_tokens), config().vocab_size);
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

Tensor Model::last_norm(Tensor x) const {
  return checkpoint_.family().last_norm(x, models::Weights(checkpoint_));
}

Tensor Model::suppress(Tensor logits) const {
  return suppression_ ? logits + *suppression_ : logits;
}

}  // namespace scoria
