#include "engine/cache_layout.hpp"

#include <algorithm>

#include "engine/page_table.hpp"

namespace scoria {
namespace {

// Room for a second chunk keeps the device busy while the host plans. A chunk as long as this dwarfs that pause.
constexpr int kLongChunk = 1024;

}  // namespace

int CacheLayout::chunk_for(int wanted) const {
  return by_role ? round_up(wanted, kPageTokens) : wanted;
}

PerPool<int> CacheLayout::page_quota(int positions) const {
  const int all = pages_for(positions);
  const int in_flight = step_tokens < kLongChunk ? 2 * step_tokens : step_tokens;
  const int sliding = pages_for(needs.window) + pages_for(in_flight) + 1;  // the window may straddle a page's edge
  return {.whole = needs.whole ? all : 0, .window = needs.window > 0 ? std::min(all, sliding) : 0};
}

CacheShape CacheLayout::shape(int sequences, int positions) const {
  const PerPool<int> quota = page_quota(positions);
  return {.pages = {.whole = sequences * quota.whole, .window = sequences * quota.window},
          .sequences = sequences,
          .states = needs.recurrent ? sequences * kStatesPerSequence : 0};
}

int CacheLayout::first_visible(int position) const {
  return std::max(0, position - needs.window + 1);
}

int CacheLayout::rope_shift(int positions) const {
  return positions > long_rope_after ? long_rope_after : 0;
}

// A reply that grows into the other angles is computed again up to there, which is far faster as a prompt.
int CacheLayout::prompt_end(int given, int positions) const {
  return std::max(given, rope_shift(positions) + 1);
}

}  // namespace scoria
