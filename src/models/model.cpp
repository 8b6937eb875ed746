#include "models/model.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "formats/weight_store.hpp"
#include "models/blocks.hpp"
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

std::vector<int> possible_cuts(const Plan& plan, const std::vector<ValueId>& starts) {
  std::vector<int> cuts;
  for (const ValueId& start : starts) {
    const auto reaches_back = [&](const Op& op) {
      const auto* const attention = std::get_if<op::Attention>(&op);
      return attention != nullptr && attention->keys < start && start <= attention->out;
    };
    if (std::ranges::none_of(plan.ops, reaches_back)) cuts.push_back(static_cast<int>(&start - starts.data()));
  }
  return cuts;
}

}  // namespace

Model::Model(Checkpoint checkpoint, int context, std::span<const TokenId> suppressed_tokens,
             std::optional<Checkpoint> draft_head)
    : checkpoint_(std::move(checkpoint)),
      draft_head_(std::move(draft_head)),
      context_(context),
      ropes_(std::make_shared<models::RopeTables>(checkpoint_, context)) {
  // The family's own code says what it needs: one graph of the whole model asks for all of it.
  Graph graph({.tokens = 1, .outputs = 1, .depth = context});
  std::vector<ValueId> starts;
  const Tensor hidden = layers(embed(graph), 0, config().layers, &starts);
  if (checkpoint_.generates()) {
    head(hidden);
  } else {
    last_norm(hidden);
    models::Weights(checkpoint_).ignore("output");
  }
  checkpoint_.weights().check_all_used();
  cache_needs_ = scoria::cache_needs(graph.plan());
  has_experts_ = graph.plan().find<op::Experts>() != nullptr;
  cuts_ = possible_cuts(graph.plan(), starts);
  suppression_ = suppressing_bias(kept_tokens().rows_of(suppressed_tokens), config().vocab_size);
}

int Model::long_rope_after() const {
  return ropes_->long_after();
}

Tensor Model::embed(Graph& graph) const {
  return checkpoint_.family().embed(graph, models::Weights(checkpoint_));
}

Tensor Model::layers(Tensor x, int first, int end, std::vector<ValueId>* starts) const {
  const models::Family& family = checkpoint_.family();
  const std::optional<Tensor> side_input =
      family.side_input != nullptr ? family.side_input(*x.graph, models::Weights(checkpoint_)) : std::nullopt;
  const auto note_start = [&] {
    if (starts != nullptr) starts->push_back(static_cast<ValueId>(x.graph->plan().values.size()));
  };
  for (int index = first; index < end; ++index) {
    note_start();
    x = family.layer(x, {models::Weights(checkpoint_, index), index, context_, *ropes_, side_input});
  }
  note_start();
  return x;
}

Tensor Model::head(Tensor x) const {
  return checkpoint_.family().head(x, models::Weights(checkpoint_));
}

Tensor Model::last_norm(Tensor x) const {
  return checkpoint_.family().last_norm(x, models::Weights(checkpoint_));
}

Tensor Model::draft_head(Tensor hidden) const {
  const int index = config().layers;
  const models::Layer layer{models::Weights(draft_head_.value(), index), index, context_, *ropes_};
  return checkpoint_.family().draft_head(hidden, embed(*hidden.graph), layer);
}

Tensor Model::draft_logits(Tensor guessed) const {
  return suppress(models::unembed(guessed, models::Weights(checkpoint_)));
}

Tensor Model::suppress(Tensor logits) const {
  return suppression_ ? logits + *suppression_ : logits;
}

}  // namespace scoria
