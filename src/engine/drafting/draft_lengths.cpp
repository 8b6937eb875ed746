#include "engine/drafting/draft_lengths.hpp"

#include <algorithm>
#include <cmath>

namespace scoria {
namespace {

// A step with drafts cannot be queued ahead, and costs and chances are only estimates.
constexpr double kLeastGain = 1.1;

}  // namespace

// Adds the likeliest guess of any reply, again and again, and remembers where the rate was highest.
DraftLengths choose_draft_lengths(std::span<const Prospect> prospects, const DraftCosts& costs) {
  const int replies = static_cast<int>(prospects.size());
  std::array<double, kMaxStepOutputs>
      next_counts{};  // the chance that a reply's next guess and all before it are right
  const auto chance_of = [&](int reply, int guess) {
    return guess < prospects[reply].tokens ? prospects[reply].chances.at(guess) : 0;
  };
  for (int reply = 0; reply < replies; ++reply) next_counts.at(reply) = chance_of(reply, 0);

  DraftLengths lengths{};
  DraftLengths best{};
  double best_rate = kLeastGain * replies / costs.step(replies);
  double right = 0;
  int longest = 0;
  for (int rows = replies + 1; rows <= kMaxStepOutputs; ++rows) {
    const auto reply = static_cast<int>(std::ranges::max_element(next_counts) - next_counts.begin());
    if (next_counts.at(reply) == 0) break;
    right += next_counts.at(reply);
    longest = std::max(longest, ++lengths.at(reply));
    next_counts.at(reply) *= chance_of(reply, lengths.at(reply));

    const int repeated = costs.repeats_right ? static_cast<int>(std::ceil(right)) : 0;
    const double rate = (replies + right) / (costs.step(rows + repeated) + longest * costs.guess);
    if (rate <= best_rate) continue;
    best_rate = rate;
    best = lengths;
  }
  return best;
}

}  // namespace scoria
