#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/runner.hpp"
#include "engine/scheduler.hpp"

namespace scoria {

class Drafter;
class HostDraws;
class Speculator;

// The token loop: it feeds a runner with the scheduler's steps, and keeps the device's queue full.
// Requests and updates have tokens' own ids. Those of a pruned model become its rows here, for the scheduler and all
// below.
class Generator {
 public:
  // `cache` is that of the runner's back ends.
  Generator(Runner runner, const CacheLayout& layout, const CacheShape& cache);
  Generator(Generator&& other) noexcept;
  ~Generator();

  // From now on steps check the guesses of `drafter`, which may be null: as many as pay, or `fixed_length` for each
  // reply.
  void speculate(std::unique_ptr<Drafter> drafter, std::optional<int> fixed_length = std::nullopt);

  Runner& runner() { return runner_; }
  const Runner& runner() const { return runner_; }
  const CacheLayout& layout() const { return scheduler_->layout(); }
  int slots() const { return slots_; }

  // As in Runner. If recover() throws, all requests have been dropped.
  bool healthy() const { return runner_.healthy(); }
  void recover();

  // Whether the files of the model or of its drafter have changed, so that only a new load can help. For any thread.
  bool is_stale() const;

  // Throws for a request that the model cannot take. Any thread may call it at any time.
  void check(const Request& request) const;

  // Checks the request too. One with a host sampler needs a runner with Logits::readable.
  RequestId start(Request request);
  void cancel(RequestId request) { scheduler_->cancel(request); }
  bool is_waiting(RequestId request) const { return scheduler_->is_waiting(request); }
  bool idle() const { return scheduler_->idle(); }
  Occupancy occupancy() const { return scheduler_->occupancy(); }

  // Recovers if need be, queues what it can, and waits for the oldest step. The updates are valid until the next call.
  // If it throws, the cached prefixes have been dropped, and all requests but those that is_waiting().
  std::span<const Update> advance();

  // Drops all requests and cached prefixes.
  void reset() { scheduler_->reset(); }

  // Runs one request to its end, with no other running. Throws if its logits are not finite.
  std::vector<TokenId> complete(Request request);

 private:
  Ticket& ticket_of(std::uint64_t step) { return tickets_.at(step % kMaxQueuedSteps); }
  void fill_queue();
  std::span<const Update> with_ids(std::span<const Update> updates);
  std::span<const Update> complete_oldest_step();

  Runner runner_;
  int slots_;
  std::unique_ptr<Scheduler> scheduler_;  // which cannot move
  std::unique_ptr<Speculator> speculator_;
  std::array<Ticket, kMaxQueuedSteps> tickets_{};
  std::uint64_t submitted_ = 0;
  std::unique_ptr<HostDraws> host_draws_;  // made when a request first samples on the host
  int spoilt_in_a_row_ = 0;  // steps that have ended replies for logits that are not finite, and given no token
  std::vector<Update> renumbered_;
};

[[noreturn]] void fail_on_non_finite_logits();

}  // namespace scoria
