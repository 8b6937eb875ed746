#pragma once

#include <span>
#include <vector>

#include "engine/cache_layout.hpp"
#include "engine/runner.hpp"
#include "formats/embedding_settings.hpp"

namespace scoria {

using Embedding = std::vector<float>;

// Pools the hidden states of each input into a vector. Short inputs share a step, and a long one runs in chunks.
class Embedder {
 public:
  // Inputs that run together. Their tokens must outlive it.
  struct Group {
    std::vector<std::span<const TokenId>> inputs;
    int tokens = 0;
    PerPool<int> pages;
  };

  // `runner` has Logits::none, and `cache` is that of its back ends. An encoder's steps must hold a whole context.
  Embedder(Runner runner, const CacheLayout& layout, const CacheShape& cache, Pooling pooling);

  const Runner& runner() const { return runner_; }
  const CacheLayout& layout() const { return layout_; }

  // Throws for an input that the model cannot take. Any thread may call it at any time.
  void check(std::span<const TokenId> input) const;

  // Adds an input that has been checked, if there is room. An empty group takes any.
  bool add(Group& group, std::span<const TokenId> input) const;

  void recover() { runner_.recover(); }

  // One for each input, not normalized. It recovers first if need be.
  std::vector<Embedding> embed(const Group& group);

 private:
  Runner runner_;
  CacheLayout layout_;
  CacheShape cache_;
  Pooling pooling_;
};

// Scales it to length 1, unless it is all zeros.
void normalize_length(Embedding& embedding);

}  // namespace scoria
