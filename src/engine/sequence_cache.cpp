#include "engine/sequence_cache.hpp"

#include <algorithm>
#include <utility>

namespace scoria {

SequenceCache::SequenceCache(int sequence, const CacheLayout& layout, PerPool<PageAllocator>& allocators)
    : sequence_(sequence),
      layout_(&layout),
      allocators_(&allocators),
      pages_{.whole = PageTable(layout.context), .window = PageTable(layout.context)},
      live_{.slot = kStatesPerSequence * sequence},
      snapshot_{.slot = live_.slot + 1} {}

Role SequenceCache::role() const {
  if (size_ < prompt_end_) return Role::prompt;
  return size_ < kShortDepth ? Role::shallow_reply : Role::deep_reply;
}

// The last page of a prompt is computed with what follows it missing, so only the same prompt may reuse it.
int SequenceCache::in_same_roles(int common, int prompt_end) const {
  if (!layout_->by_role || (prompt_end == prompt_end_ && common >= prompt_end)) return common;
  return page_start(std::min({common, prompt_end, prompt_end_}));
}

int SequenceCache::resume_point(int common, int length) const {
  if (!has_angles_for(length)) return 0;
  int position = std::min(common, size_);
  if (layout_->needs.recurrent) {
    const auto usable = [&](const State& state) { return state.positions <= position ? state.positions : 0; };
    position = std::max(usable(live_), usable(snapshot_));
  }
  for (const Pool pool : kPools) {
    if (pages_[pool].is_shared(position, (*allocators_)[pool])) position = page_start(position);  // it is read-only
  }
  const int begin = pages_.window.begin();
  return position > begin && layout_->first_visible(position) >= begin ? position : 0;
}

int SequenceCache::lending_point(int common, int length) const {
  return layout_->needs.recurrent ? 0 : resume_point(page_start(std::min(common, size_)), length);
}

void SequenceCache::borrow(const SequenceCache& other, int positions) {
  rewind(0);
  pages_.whole.borrow(other.pages_.whole, 0, positions, allocators_->whole);
  pages_.window.borrow(other.pages_.window, layout_->first_visible(positions - 1), positions, allocators_->window);
  size_ = positions;
}

void SequenceCache::resume(int position, const Work& work) {
  rewind(position);
  quota_ = layout_->page_quota(work.positions);
  rope_shift_ = layout_->rope_shift(work.length);
  prompt_end_ = layout_->prompt_end(work.given, work.length);
  next_snapshot_ = layout_->needs.recurrent ? choose_snapshot(layout_->by_role ? prompt_end_ : work.prompt) : 0;
}

int SequenceCache::choose_snapshot(int prompt) const {
  if (layout_->snapshots_whole_prompts) return prompt;
  const int latest = prompt - kSnapshotMargin;
  const int ideal = std::max(layout_->by_role ? page_start(latest) : latest, size_);
  const int worth_a_step = layout_->by_role ? kWorthAWideStep : kWorthAStep;
  if (ideal - snapshot_.positions < worth_a_step) return 0;
  const int past_a_chunk = (ideal - size_) % layout_->step_tokens;  // between two chunks it costs nothing
  return past_a_chunk < worth_a_step ? ideal - past_a_chunk : ideal;
}

int SequenceCache::span_end(int end) const {
  if (size_ < next_snapshot_) end = std::min(end, next_snapshot_);
  if (!layout_->by_role) return end;
  if (role() == Role::shallow_reply) end = std::min(end, kShortDepth);
  if (role() != Role::prompt) return std::min(end, size_ + kMaxReplySpan);
  return end < prompt_end_ ? page_start(end) : prompt_end_;
}

bool SequenceCache::has_room(int end, int position) const {
  if (quota_.window == 0) return true;
  const int first_kept = std::max(pages_.window.begin(), layout_->first_visible(position));
  return pages_for(end) - first_kept / kPageTokens <= quota_.window;
}

int SequenceCache::pages_lacking(Pool pool, int end) const {
  const PageTable& table = pages_[pool];
  if (quota_[pool] == 0) return 0;
  int lacking = pages_for(end) - pages_for(table.end());
  const int leaving = table.held() + lacking - quota_[pool];
  for (int page = 0; page < leaving; ++page) {
    if (!table.is_shared(table.begin() + page * kPageTokens, (*allocators_)[pool])) --lacking;
  }
  return lacking;
}

Span SequenceCache::extend(std::span<const TokenId> tokens, int drafted) {
  Span span{
      .sequence = sequence_, .first_position = size_, .tokens = tokens, .rope_shift = rope_shift_, .drafted = drafted};
  size_ = span.end();
  for (const Pool pool : kPools) {
    PageTable& table = pages_[pool];
    while (quota_[pool] > 0 && table.end() < size_) {
      // Pages leave the window only when others are needed, so that a later prompt can go back as far as possible.
      if (table.held() == quota_[pool]) table.drop_oldest((*allocators_)[pool]);
      table.grow((*allocators_)[pool]);
    }
    span.pages[pool] = table.entries();
  }
  if (layout_->needs.recurrent) extend_state(span);
  return span;
}

void SequenceCache::extend_state(Span& span) {
  const bool from_live = span.first_position == live_.positions;
  const bool leaves_snapshot = from_live && next_snapshot_ > 0 && span.first_position == next_snapshot_;
  span.state_in = from_live ? live_.slot : snapshot_.slot;
  if (leaves_snapshot) std::swap(live_, snapshot_);
  span.state_out = live_.slot;
  live_.positions = size_ - span.drafted;
}

void SequenceCache::assume_run_to(int end) {
  live_.positions = 0;
  PageTable& table = pages_.window;
  while (quota_.window > 0 && pages_for(end) - pages_for(table.begin()) > quota_.window) {
    table.drop_oldest(allocators_->window);
  }
}

void SequenceCache::rewind(int positions) {
  size_ = positions;
  for (const Pool pool : kPools) pages_[pool].truncate(positions, (*allocators_)[pool]);
  for (State* state : {&live_, &snapshot_}) {
    if (state->positions > positions) state->positions = 0;
  }
}

}  // namespace scoria
