#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "engine/request.hpp"
#include "engine/runner.hpp"

namespace scoria {

// Finishes the steps that have outputs for host samplers, each sampler on a thread.
class HostDraws {
 public:
  // `by_role` is as in CacheLayout.
  explicit HostDraws(bool by_role) : by_role_(by_role) {}

  // Builds the masks, which needs no logits: the device can work meanwhile.
  void prepare(std::span<const HostRow> rows);

  // For the runner's latest step, which has drawn `from_device`: the same, with the samplers' tokens in their rows.
  // Scores go to the samplers. Valid until the next call.
  std::span<const TokenId> draw(std::span<const HostRow> rows, std::span<const TokenId> from_device, Runner& runner);

 private:
  bool by_role_;
  ThreadPool threads_;
  std::vector<TokenId> tokens_;
};

}  // namespace scoria
