#include "engine/cache_layout.hpp"

#include <algorithm>

#include "engine/page_table.hpp"

namespace scoria {

PerPool<int> CacheLayout::page_quota(int positions) const {
  const int all = pages_for(positions);
  // Room for two chunks keeps the device busy. The window may also straddle a page's edge.
  const int sliding = pages_for(needs.window) + pages_for(2 * step_tokens) + 1;
  return {.whole = needs.whole ? all : 0, .window = needs.window > 0 ? std::min(all, sliding) : 0};
}

CacheShape CacheLayout::shape(int sequences) const {
  const PerPool<int> quota = page_quota(context);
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

}  // namespace scoria
