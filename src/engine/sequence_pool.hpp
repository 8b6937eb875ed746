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

  int pages(Pool pool) const { return pages_[pool]; }
  int free_pages(Pool pool) const { return allocators_[pool].available(); }

  // Whether the cache holds these sequences once all their known tokens and drafts are computed.
  enum class Counted : std::uint8_t { running, not_idle };
  bool fits(Counted counted) { return fits(counted, nullptr, {}); }

  // Moves the job into a slot that holds as much of its prompt as can be had. Null, with the job untouched, if it has
  // to wait: for a slot, for pages, or for steps that are about to compute its prefix.
  Sequence* start(Job& job);

  // For a sequence that has just become idle.
  void retire(Sequence& sequence) const { sequence.worth = sequence.known == 0 ? 0 : age_ + sequence.known; }

  // Evicts until `sequence` can grow to `end`. Idle sequences must hold enough for that.
  void make_room(const Sequence& sequence, int end);

  void clear();

 private:
  struct Source {
    Sequence* sequence;
    int positions;
    bool in_place;  // the job takes its slot, and does not just share its pages
  };

  std::optional<Source> best_source(const Job& job, Sequence& spare);
  bool fits(Counted counted, const Job* newcomer, const Source& source);
  int count_again(const Sequence& sequence, int positions);
  Sequence* least_worth(std::optional<Pool> holding);

  const CacheLayout* layout_;
  PerPool<int> pages_;  // that the cache has
  PerPool<PageAllocator> allocators_;
  std::vector<Sequence> sequences_;
  std::int64_t age_ = 0;
  std::uint64_t count_ = 0;                // of pages, as fits() makes them
  std::vector<std::uint64_t> counted_in_;  // by page of Pool::whole, the latest count
};

}  // namespace scoria
