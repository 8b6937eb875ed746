#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "engine/request.hpp"
#include "engine/sequence_pool.hpp"

namespace scoria {

// Decides what each step computes, and owns the cache's pages. It makes no call to a device: its caller runs the steps
// that it plans, in order, and reports what each has sampled. While decoding it allocates nothing.
class Scheduler {
 public:
  Scheduler(const CacheLayout& layout, const CacheShape& cache);

  const CacheLayout& layout() const { return layout_; }

  // Requests start in the order of their arrival, each once its prompt fits the cache. If the replies then outgrow it,
  // the youngest pauses, and later computes again what it has lost.
  // The prompt must be shorter than the context, and not empty.
  RequestId add(Request request);

  // The request gets no further update. What it has computed stays cached.
  void cancel(RequestId request);

  // The next step, valid until the next call of any function. Null if none can start before an earlier one is complete.
  const Step* plan_step();

  // The sequences that run, if all are past their prompts, and else none. With no step in flight, a caller may set
  // their `wanted_draft`. The next step then has room for up to so many guesses, and none is planned until it is
  // complete.
  std::span<Sequence* const> replies() const;

  // Of the latest step, span by span.
  std::span<const Share> shares() const { return shares_.at((planned_ - 1) % kMaxQueuedSteps); }

  // The outputs of the latest step whose logits the host must read. No other step is planned until it is complete.
  std::span<const HostRow> host_rows() const { return host_rows_; }

  // Takes the tokens of the oldest step in flight. The updates are valid until the next call of this function.
  std::span<const Update> complete_step(std::span<const TokenId> sampled);

  int steps_in_flight() const { return static_cast<int>(planned_ - completed_); }
  bool has_started_any() const { return !running_.empty() || steps_in_flight() > 0; }
  bool idle() const { return waiting_.empty() && !has_started_any(); }
  int free_pages(Pool pool) const { return pool_.free_pages(pool); }
  Occupancy occupancy() const;

  bool is_waiting(RequestId request) const;

  // Drops every request, step and cached prefix.
  void reset();
  // Likewise, but the requests that wait stay: no device holds anything of theirs.
  void drop_started();

 private:
  void admit_waiting();
  void pause(Sequence& sequence);

  const Step* plan_next_role();
  int plan_rows();
  bool has_turn(const Sequence& sequence) const { return !layout_.by_role || sequence.cache.role() == turn_; }

  enum class Stage : std::uint8_t { reply, short_prompt, long_prompt };
  Stage stage_of(const Sequence& sequence) const;
  int room_in_step() const;
  int plan_span(Sequence& sequence, int first_row, int room);
  int fit_draft(const Sequence& sequence, int most) const;
  int plan_outputs(Sequence& sequence, int first_row, int begin, int end, int drafted);
  bool is_checking_drafts() const;
  void drop_drafts();

  void accept_tokens(const Share& share, std::span<const TokenId> sampled);
  void accept_token(Sequence& sequence, TokenId token);
  void stop(Sequence& sequence);
  void settle(Sequence& sequence);

  std::vector<Share>& shares_of(std::uint64_t step) { return shares_.at(step % kMaxQueuedSteps); }

  CacheLayout layout_;
  SequencePool pool_;
  std::deque<Job> waiting_;
  std::vector<Sequence*> running_;  // oldest first
  RequestId next_id_ = 1;
  std::uint64_t pauses_ = 0;
  Role turn_ = Role::prompt;  // of the latest step, with CacheLayout::by_role

  std::uint64_t planned_ = 0;  // steps so far
  std::uint64_t completed_ = 0;
  std::array<std::vector<Share>, kMaxQueuedSteps> shares_;
  Step step_;
  std::vector<HostRow> host_rows_;
  std::vector<Update> updates_;
};

}  // namespace scoria
