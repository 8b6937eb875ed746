#pragma once

#include <cstdint>
#include <span>

#include "engine/cache_layout.hpp"
#include "engine/page_table.hpp"

namespace scoria {

// A snapshot of recurrent state is taken this far before a prompt's end, since a template renders its last tokens
// differently once the turn is history.
inline constexpr int kSnapshotMargin = kFewTokens;

// A prompt gets an extra step for a snapshot only if that saves the next prompt this many tokens.
inline constexpr int kWorthAStep = 32;
// With CacheLayout::by_role, even the shortest step of a prompt runs the kernels for long ones.
inline constexpr int kWorthAWideStep = 512;

// Which arithmetic a token gets under CacheLayout::by_role. Attention splits the context only past kShortDepth.
enum class Role : std::uint8_t { prompt, shallow_reply, deep_reply };
inline constexpr int kRoles = 3;

// Keeps the books of what a device holds for one sequence, once all spans made here have run: its pages, its recurrent
// state, and the RoPE angles of both. It knows positions, not tokens.
//
// Recurrent state cannot be rewound, so it has two slots. Spans update the live one in place. The other is a snapshot,
// which a span leaves behind by reading one slot and writing the other.
class SequenceCache {
 public:
  // `layout` and `allocators` must outlive it.
  SequenceCache(int sequence, const CacheLayout& layout, PerPool<PageAllocator>& allocators);

  int slot() const { return sequence_; }
  int size() const { return size_; }  // in positions
  std::span<const std::int32_t> pages(Pool pool) const { return pages_[pool].entries(); }
  int held(Pool pool) const { return pages_[pool].held(); }

  // Of the next position.
  Role role() const;

  // How many of `common` positions have the bits here that they would get in a sequence whose prompt ends there.
  int in_same_roles(int common, int prompt_end) const;

  // The latest position, up to `common`, from which a sequence with `length` positions to compute could go on.
  int resume_point(int common, int length) const;

  // Likewise for another sequence, which would share whole pages with this one. Recurrent state is never shared.
  int lending_point(int common, int length) const;

  // Forgets all, and shares the positions up to a lending_point() of `other`. A call of resume() must follow.
  void borrow(const SequenceCache& other, int positions);

  // Whether `length` positions take the RoPE angles that the cached ones have.
  bool has_angles_for(int length) const { return layout_->rope_shift(length) == rope_shift_; }

  struct Work {
    int given;      // as in Job
    int prompt;     // how many of the positions a later prompt is likely to repeat
    int length;     // the positions whose tokens are known now
    int positions;  // the most that it will come to
  };

  // Goes back to a resume_point(), and on from there. No span may be in flight.
  void resume(int position, const Work& work);

  // Where the next span has to end, at `end` or sooner.
  int span_end(int end) const;

  // Whether a span up to `end` fits the quota, without the loss of a page that `position` or a later one reads. It
  // always does if `position` is the latest.
  bool has_room(int end, int position) const;

  // How many pages such a span takes from a pool's allocator.
  int pages_lacking(Pool pool, int end) const;

  // The next span. Its views of pages are valid until the next call of rewind() or resume().
  Span extend(std::span<const TokenId> tokens, int drafted = 0);

  // Once a span with a draft is complete, forgets the wrong guesses, from `position` on. Recurrent state has taken in
  // none, so there the right ones go too, and the next span computes them again.
  void drop_guesses(int position) { rewind(layout_->needs.recurrent ? live_.positions : position); }

  // Forgets what it would have lost if spans had gone on up to `end`, and were then taken back.
  void assume_run_to(int end);

  // Forgets all from `positions` on. No span may be in flight.
  void rewind(int positions);

 private:
  int choose_snapshot(int prompt) const;
  void extend_state(Span& span);

  int sequence_;
  const CacheLayout* layout_;
  PerPool<PageAllocator>* allocators_;
  PerPool<PageTable> pages_;
  PerPool<int> quota_;
  int size_ = 0;
  int rope_shift_ = 0;
  int prompt_end_ = 0;

  struct State {
    std::int32_t slot = 0;
    int positions = 0;  // that it sums up; 0 if it is of no use
  };
  State live_;
  State snapshot_;
  int next_snapshot_ = 0;  // its position; 0 if none is wanted
};

}  // namespace scoria
