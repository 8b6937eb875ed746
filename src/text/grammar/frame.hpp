// A place within one rule, and the way back to the rules that wait for it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "text/grammar/interner.hpp"
#include "text/grammar/key_log.hpp"

namespace scoria::grammar {

// The steps of a Members rule.
enum MemberStep : std::uint32_t {
  kBetweenMembers,
  kAfterSeparator,
  kInKey,
  kInDoubtfulKey,  // follows one that was forgotten, so nobody can tell if they are the same
  kAfterListed,    // plus the member's index
};

struct Frame {
  static constexpr Rule kReturn{kUnbounded};             // for `rule`: nothing is left but to resume the callers
  static constexpr std::uint32_t kOutside = kUnbounded;  // for `callers`: the grammar is complete

  static Frame returning_to(std::uint32_t callers) { return {.rule = kReturn, .callers = callers}; }

  auto operator<=>(const Frame&) const = default;

  Rule rule{};
  std::uint32_t callers = kOutside;  // a list in Stacks
  std::uint32_t step = 0;            // bytes of a literal, parts of a sequence, items of a repeat, or a MemberStep
  Text::Place place;                 // in a text, or an unlisted key
  KeyLog::Key key = KeyLog::kEmpty;
  KeyLog::List keys = KeyLog::kEmpty;
};

using Frames = std::vector<Frame>;

// Lists of callers. All who enter a rule at the same byte share one list, so the readings of an ambiguous grammar add
// up instead of multiplying. A list refers only to earlier ones.
using Stacks = Interner<Frame>;

// Makes equal sets equal lists.
inline void normalize(Frames& frames) {
  if (frames.size() < 2) return;
  std::ranges::sort(frames);
  frames.erase(std::ranges::unique(frames).begin(), frames.end());
}

}  // namespace scoria::grammar
