// What goes into the scheduler, and what comes out.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "graph/step.hpp"

namespace scoria {

using RequestId = std::uint64_t;

struct Sampling {
  SamplerSettings settings;
  int penalty_length = 0;  // at most kMaxPenaltyLength
};

struct Request {
  std::vector<TokenId> prompt;
  Sampling sampling;
  int max_tokens = std::numeric_limits<int>::max();
  std::vector<TokenId> stop_tokens;
  int run_ahead = kMaxQueuedSteps - 1;  // how many of its tokens the host may not have seen when a step is queued
};

enum class Ending : std::uint8_t { stop, length, non_finite_logits };

// One token of a request.
struct Update {
  RequestId request = 0;
  TokenId token = 0;  // no id with Ending::non_finite_logits
  std::optional<Ending> ending;
  int cached_tokens = 0;  // of the request's prompt
};

}  // namespace scoria
