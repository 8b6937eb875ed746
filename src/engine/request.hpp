// What goes into the scheduler, and what comes out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/step.hpp"

namespace scoria {

class HostSampler;

using RequestId = std::uint64_t;

struct Sampling {
  SamplerSettings settings;
  int penalty_length = 0;  // at most kMaxPenaltyLength

  // The tokens that count as repeats, after these.
  std::span<const TokenId> penalized(std::span<const TokenId> before) const {
    return before.last(settings.repeat_penalty == 1 ? 0 : std::min<std::size_t>(before.size(), penalty_length));
  }
};

struct Request {
  std::vector<TokenId> prompt;
  Sampling sampling;
  int max_tokens = std::numeric_limits<int>::max();
  std::vector<TokenId> stop_tokens;
  int run_ahead = kMaxQueuedSteps - 1;  // how many of its tokens the host may not have seen when a step is queued
  int max_reused = std::numeric_limits<int>::max();  // of the prompt's tokens, from the cache
  std::shared_ptr<HostSampler> host_sampler;         // draws in the device's place, so that nothing runs ahead
  bool scores_prompt = false;                        // the host sampler scores every token of the prompt but its first
  std::string cache_salt;                            // it shares prefixes only with requests that have the same
};

// Of one reply, so far.
struct DraftCounts {
  int drafted = 0;   // tokens
  int accepted = 0;  // of those
  int misses = 0;    // drafts that had a wrong token
};

// An output whose logits go to a host sampler.
struct HostRow {
  HostSampler* sampler = nullptr;
  int output = 0;
  std::span<const TokenId> before;  // the sequence up to the token that the logits predict
  std::optional<TokenId> given;     // that token, if it is the prompt's
  bool follows_guess = false;       // it counts only if the output before it draws the last of `before`
};

enum class Ending : std::uint8_t { stop, length, non_finite_logits };

// One token of a request. A step may give it several.
struct Update {
  RequestId request = 0;
  TokenId token = 0;  // no id with Ending::non_finite_logits
  std::optional<Ending> ending;
  int cached_tokens = 0;  // of the request's prompt
  DraftCounts drafts;
};

struct Occupancy {
  int running = 0;
  int waiting = 0;           // paused ones included
  double cache_held = 0;     // the share of the fuller pool's pages, cached prefixes included
  std::uint64_t pauses = 0;  // so far
};

}  // namespace scoria
