#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "engine/request.hpp"
#include "engine/sequence_cache.hpp"

namespace scoria {

// Decides what each step computes, and owns the cache's pages. It makes no call to a device: its caller runs the steps
// that it plans, in order, and reports what each has sampled. While decoding it allocates nothing.
class Scheduler {
 public:
  Scheduler(const CacheLayout& layout, const CacheShape& cache);
  Scheduler(const Scheduler&) = delete;  // its parts point to each other
  Scheduler& operator=(const Scheduler&) = delete;

  const CacheLayout& layout() const { return layout_; }

  // Requests start in the order of their arrival, each once all the pages that it may need can be promised.
  // The prompt must be shorter than the context, and not empty.
  RequestId add(Request request);

  // The request gets no further update. What it has computed stays cached.
  void cancel(RequestId request);

  // The next step, valid until the next call of any function. Null if none can start before an earlier one is complete.
  const Step* plan_step();

  // Takes the tokens of the oldest step in flight. The updates are valid until the next call of this function.
  std::span<const Update> complete_step(std::span<const TokenId> sampled);

  int steps_in_flight() const { return static_cast<int>(planned_ - completed_); }
  bool idle() const { return waiting_.empty() && running_.empty() && steps_in_flight() == 0; }
  int free_pages(Pool pool) const { return allocators_[pool].available(); }

  // Drops every request, step and cached prefix.
  void reset();

 private:
  struct Job {
    RequestId id = 0;
    Request request;
    int limit = 0;       // the length at which prompt and reply together end
    PerPool<int> quota;  // of pages

    int prompt() const { return static_cast<int>(request.prompt.size()); }
    int positions() const { return limit - 1; }  // the last token is never fed back
  };

  // A slot of the cache. With no job and no step in flight it is idle, and keeps its tokens for a later prompt.
  struct Sequence {
    SequenceCache cache;          // as it is once the steps in flight are complete
    std::vector<TokenId> tokens;  // `known` ids, then kPendingToken for those that steps in flight will sample
    int known = 0;
    int completed = 0;  // positions that are cached now; a stop returns here
    int reused = 0;
    int steps_in_flight = 0;
    bool running = false;
    bool may_have_run_ahead = false;  // of its stop, on a device with a queue
    Job job;                          // the latest

    bool idle() const { return !running && steps_in_flight == 0; }
    int length() const { return static_cast<int>(tokens.size()); }
  };

  // What a step in flight does for one sequence.
  struct Share {
    Sequence* sequence;
    int end;  // of its positions
    bool samples;
  };

  void admit_waiting();
  bool can_promise(const PerPool<int>& quota) const;
  Sequence* best_sequence_for(std::span<const TokenId> prompt);
  static int reusable_prefix(const Sequence& sequence, std::span<const TokenId> prompt);
  static void resume(Sequence& sequence, int position);
  static void rewind(Sequence& sequence, int positions);

  int room_in_step() const;
  int plan_span(Sequence& sequence, int first_row, int room);
  void evict_oldest_prefix(Pool pool);

  void accept_token(Sequence& sequence, TokenId token);
  void stop(Sequence& sequence);
  static void settle(Sequence& sequence);

  std::vector<Share>& shares_of(std::uint64_t step) { return shares_.at(step % kMaxQueuedSteps); }

  CacheLayout layout_;
  PerPool<int> pages_;  // that the cache has
  PerPool<PageAllocator> allocators_;
  std::vector<Sequence> sequences_;
  std::deque<Job> waiting_;
  std::vector<Sequence*> running_;  // oldest first
  RequestId next_id_ = 1;

  std::uint64_t planned_ = 0;  // steps so far
  std::uint64_t completed_ = 0;
  std::array<std::vector<Share>, kMaxQueuedSteps> shares_;
  Step step_;
  std::vector<Update> updates_;
};

}  // namespace scoria
