#pragma once

#include <span>
#include <vector>

#include "engine/sequence.hpp"

namespace scoria {

// The cache's slots and pages, as a cache of prefixes: which slot a job gets, what it reuses, and what makes way.
//
// An idle sequence's worth is its length plus the worth of the latest one to be evicted before it stopped. The least
// worth goes first. So short requests evict each other and not a long chat, which still ages out in the end.
class SequencePool {
 public:
  // `layout` must outlive it.
  SequencePool(const CacheLayout& layout, const CacheShape& cache);
  SequencePool(const SequencePool&) = delete;  // its parts point to each other
  SequencePool& operator=(const SequencePool&) = delete;

  std::span<const Sequence> sequences() const { return sequences_; }
  int free_pages(Pool pool) const { return allocators_[pool].available(); }

  // Moves the job into a slot that holds as much of its prompt as can be had. Null, with the job untouched, if it has
  // to wait: for a slot, or for steps that are about to compute its prefix.
  Sequence* start(Job& job);

  // For a sequence that has just become idle.
  void retire(Sequence& sequence) const { sequence.worth = sequence.known == 0 ? 0 : age_ + sequence.known; }

  // Evicts until `sequence` can grow to `end`. Idle sequences must hold enough for that.
  void make_room(const Sequence& sequence, int end);

  void clear();

 private:
  struct Source {
    Sequence* sequence = nullptr;
    int positions = 0;
    bool in_place = false;  // the job takes its slot, and does not just share its pages
  };

  std::optional<Source> best_source(const Job& job);
  Sequence* least_worth(std::optional<Pool> holding);

  const CacheLayout* layout_;
  PerPool<PageAllocator> allocators_;
  std::vector<Sequence> sequences_;
  std::int64_t age_ = 0;
};

}  // namespace scoria
