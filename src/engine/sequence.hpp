// A request in the scheduler's hands, and the slot of the cache that runs it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/request.hpp"
#include "engine/sequence_cache.hpp"

namespace scoria {

struct Job {
  RequestId id = 0;
  Request request;            // after a pause, its prompt includes the reply so far
  int given = 0;              // the length of its prompt as it arrived
  int limit = 0;              // the length at which prompt and reply together end
  std::optional<int> reused;  // of its prompt, when it first started
  int scored = 0;             // the logits of the positions [scored, to_score) have yet to reach the host
  int to_score = 0;
  DraftCounts drafts;

  int prompt() const { return static_cast<int>(request.prompt.size()); }
  int positions() const { return limit - 1; }  // the last token is never fed back
  bool is_scoring() const { return scored < to_score; }

  // The part of the prompt that need not be computed if it is cached. Its last token always is, for its logits.
  std::span<const TokenId> reusable() const {
    const int most = std::min(prompt() - 1, request.max_reused);
    return std::span(request.prompt).first(static_cast<std::size_t>(is_scoring() ? std::min(most, scored) : most));
  }
};

// With no job and no step in flight it is idle, and keeps its tokens for a later prompt.
struct Sequence {
  SequenceCache cache;          // as it is once the steps in flight are complete
  std::vector<TokenId> tokens;  // `known` ids, then any draft, then kPendingToken for what steps in flight will sample
  int known = 0;
  int wanted_draft = 0;  // so many guesses should follow its tokens in the next step
  int completed = 0;     // positions that are cached now; a stop returns here
  int steps_in_flight = 0;
  bool running = false;
  bool may_have_run_ahead = false;  // of its stop, on a device with a queue
  std::int64_t worth = 0;           // see SequencePool
  Job job;                          // the latest

  bool idle() const { return !running && steps_in_flight == 0; }
  int length() const { return static_cast<int>(tokens.size()); }
  int uncomputed() const { return length() - cache.size(); }
  std::span<const TokenId> slice(int begin, int end) const { return {tokens.begin() + begin, tokens.begin() + end}; }

  void resume(int position) {
    cache.resume(position,
                 {.given = job.given, .prompt = job.prompt(), .length = length(), .positions = job.positions()});
    completed = position;
  }

  void rewind(int positions) {
    tokens.resize(static_cast<std::size_t>(positions));
    known = completed = positions;
    cache.rewind(positions);
  }
};

// What a step does for one sequence.
struct Share {
  static constexpr int kNoOutput = -1;

  Sequence* sequence;
  int begin;  // of its positions
  int end;
  int drafted;  // the last of those
  int output;   // the one that samples its next token; those of the drafted ones follow

  // For a drafter to fill in, before the step runs.
  std::span<TokenId> draft() const { return std::span(sequence->tokens).subspan(end - drafted, drafted); }
};

}  // namespace scoria
