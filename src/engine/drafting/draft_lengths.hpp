// How many guesses each reply should have in a step.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "engine/buckets.hpp"
#include "engine/drafting/drafter.hpp"

namespace scoria {

// In steps of one token.
struct DraftCosts {
  std::function<double(int tokens)> step;
  double guess = 0;            // as in Drafter
  bool repeats_right = false;  // right guesses are computed again in the next step, as recurrent state needs
};

using DraftLengths = std::array<int, kMaxStepOutputs>;  // by reply

// Those that promise the most tokens for the time; all 0 unless that is clearly more than with no draft.
DraftLengths choose_draft_lengths(std::span<const Prospect> prospects, const DraftCosts& costs);

}  // namespace scoria
