#include "engine/fixed_sequence.hpp"

#include "base/error.hpp"
#include "engine/page_table.hpp"

namespace scoria {

FixedSequence::FixedSequence(const CacheLayout& layout, int slot, std::span<const TokenId> tokens)
    : FixedSequence(layout, slot, tokens, layout.shape(slot, static_cast<int>(tokens.size())).pages) {}

FixedSequence::FixedSequence(const CacheLayout& layout, int slot, std::span<const TokenId> tokens,
                             PerPool<int> first_page)
    : slot_(slot), rope_shift_(layout.rope_shift(static_cast<int>(tokens.size()))), tokens_(tokens) {
  if (std::ssize(tokens) > layout.context) {
    fail(ErrorKind::context_overflow, "{} tokens do not fit a context of {}. Use fewer, or raise --context.",
         tokens.size(), layout.context);
  }
  // Backwards, so that a kernel cannot get by without the page table. The window's pages are used as a ring.
  const PerPool<int> quota = layout.page_quota(length());
  for (const Pool pool : kPools) {
    if (quota[pool] == 0) continue;
    const int last = first_page[pool] + quota[pool] - 1;
    pages_[pool].resize(static_cast<std::size_t>(pages_for(length())));
    for (int next = 0; std::int32_t& page : pages_[pool]) page = last - next++ % quota[pool];
  }
}

Span FixedSequence::span(int first, int end) const {
  if (first < 0 || first >= end || end > length()) {
    fail(ErrorKind::invalid_argument, "Positions {} to {} are not among the {} of the sequence.", first, end - 1,
         length());
  }
  return {.sequence = slot_,
          .first_position = first,
          .tokens = {tokens_.begin() + first, tokens_.begin() + end},
          .pages = {.whole = pages_.whole, .window = pages_.window},
          .state_in = kStatesPerSequence * slot_,
          .state_out = kStatesPerSequence * slot_,
          .rope_shift = rope_shift_};
}

}  // namespace scoria
