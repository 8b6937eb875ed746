#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/token.hpp"
#include "graph/graph.hpp"
#include "models/checkpoint.hpp"

namespace scoria {

inline constexpr float kSuppressingBias = -1e9F;  // the sampler takes an infinite logit for a fault

namespace models {
class RopeTables;
}

// A checkpoint made ready to run. Every graph that it builds sees each weight at the same address.
class Model {
 public:
  // Graphs may use the positions below `context`. Loads and checks every setting and tensor, so no graph fails later.
  Model(Checkpoint checkpoint, int context, std::span<const TokenId> suppressed_tokens = {},
        std::optional<Checkpoint> draft_head = std::nullopt);

  const ModelConfig& config() const { return checkpoint_.config(); }
  const KeptTokens& kept_tokens() const { return checkpoint_.kept_tokens(); }
  const FileWatch& files() const { return checkpoint_.files(); }
  int context() const { return context_; }

  CacheNeeds cache_needs() const { return cache_needs_; }
  bool has_experts() const { return has_experts_; }
  // The layers at which another device may take over, in order, from 0 to their number. Layers that share a cache stay
  // together.
  const std::vector<int>& cuts() const { return cuts_; }

  // Under LongRoPE, a sequence with more positions than this takes other angles at all of them, and its spans have this
  // as their rope_shift. 0 if no sequence within the context does.
  int long_rope_after() const;

  Tensor embed(Graph& graph) const;
  // `starts` gets the id of the first value of each layer, and of the first after them.
  Tensor layers(Tensor x, int first, int end, std::vector<ValueId>* starts = nullptr) const;
  Tensor head(Tensor x) const;  // if the checkpoint generates
  Tensor last_norm(Tensor x) const;
  // The logits to draw from: those of the head, with no chance for the suppressed tokens.
  Tensor suppress(Tensor logits) const;

  // As in Family, with the step's tokens as the next ones. Its cache has the model's pages.
  bool has_draft_head() const { return draft_head_.has_value(); }
  Tensor draft_head(Tensor hidden) const;
  Tensor draft_logits(Tensor guessed) const;

 private:
  Checkpoint checkpoint_;
  std::optional<Checkpoint> draft_head_;
  int context_;
  std::shared_ptr<models::RopeTables> ropes_;
  CacheNeeds cache_needs_;
  bool has_experts_ = false;
  std::vector<int> cuts_;
  std::optional<Weight> suppression_;  // [1, vocabulary]
};

}  // namespace scoria
