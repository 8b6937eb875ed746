#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "engine/drafting/draft_lengths.hpp"
#include "engine/scheduler.hpp"

namespace scoria {

// Decides, before each step, whether a drafter's guesses are worth checking.
class Speculator {
 public:
  // With a `fixed_length`, every draft has that, whether it pays or not.
  Speculator(std::unique_ptr<Drafter> drafter, std::optional<int> fixed_length)
      : drafter_(std::move(drafter)), fixed_length_(fixed_length) {}

  Drafter& drafter() { return *drafter_; }

  // Whether the next step should have drafts. Those follow known tokens, so the scheduler is asked for them only once
  // no step is in flight. Until then the caller plans none, and asks again after each.
  bool ask_for_drafts(const Scheduler& scheduler, const Runner& model);

 private:
  DraftLengths choose(std::span<Sequence* const> replies, const Runner& model);

  std::unique_ptr<Drafter> drafter_;
  std::optional<int> fixed_length_;
  std::array<Prospect, kMaxStepOutputs> prospects_;
};

}  // namespace scoria
