#include "engine/sequence_pool.hpp"

#include <algorithm>
#include <utility>

namespace scoria {
namespace {

int common_prefix(const Sequence& sequence, const Job& job) {
  const std::span<const TokenId> known = sequence.slice(0, sequence.known);
  return static_cast<int>(std::ranges::mismatch(known, job.reusable()).in1 - known.begin());
}

// Whether a prompt that shares `common` tokens is the sequence's next turn, so that the rest will not be asked for
// again.
bool is_next_turn(const Sequence& sequence, int common) {
  const int prompt = std::min(sequence.known, sequence.job.prompt());
  return prompt - common <= std::min(common, kPageTokens);
}

}  // namespace

SequencePool::SequencePool(const CacheLayout& layout, const CacheShape& cache)
    : layout_(&layout),
      allocators_{.whole = PageAllocator(cache.pages.whole), .window = PageAllocator(cache.pages.window)} {
  sequences_.reserve(static_cast<std::size_t>(cache.sequences));
  for (int slot = 0; slot < cache.sequences; ++slot) {
    sequences_.push_back({.cache = SequenceCache(slot, layout, allocators_)});
  }
}

Sequence* SequencePool::start(Job& job) {
  Sequence* slot = least_worth(std::nullopt);
  if (slot == nullptr) return nullptr;
  const std::optional<Source> source = best_source(job);
  if (!source) return nullptr;

  int reused = source->positions;
  if (source->in_place) {
    slot = source->sequence;
  } else {
    age_ = std::max(age_, slot->worth);
    const int own = slot->cache.resume_point(common_prefix(*slot, job), job.prompt());
    if (own < reused) slot->cache.borrow(source->sequence->cache, reused);
    reused = std::max(reused, own);
  }

  slot->tokens.reserve(static_cast<std::size_t>(job.limit));
  slot->tokens.assign(job.request.prompt.begin(), job.request.prompt.end());
  slot->known = slot->length();
  job.reused = job.reused.value_or(reused);
  slot->job = std::move(job);
  slot->running = true;
  slot->resume(reused);
  return slot;
}

// Nothing if a better one is on its way.
std::optional<SequencePool::Source> SequencePool::best_source(const Job& job) {
  Source best;
  int coming = 0;
  for (Sequence& sequence : sequences_) {
    const int common = common_prefix(sequence, job);
    const bool in_place = !sequence.running && is_next_turn(sequence, common);
    const int positions = in_place ? sequence.cache.resume_point(common, job.prompt())
                                   : sequence.cache.lending_point(common, job.prompt());
    if (in_place && !sequence.idle()) {
      coming = std::max(coming, positions);
    } else if (positions > best.positions || (positions == best.positions && positions > 0 && in_place)) {
      best = {.sequence = &sequence, .positions = positions, .in_place = in_place};
    }
    if (sequence.running && !layout_->needs.recurrent && sequence.cache.size() < page_start(common)) {
      coming = std::max(coming, page_start(common));
    }
  }
  return coming > best.positions ? std::nullopt : std::optional(best);
}

Sequence* SequencePool::least_worth(std::optional<Pool> holding) {
  Sequence* least = nullptr;
  for (Sequence& sequence : sequences_) {
    if (!sequence.idle() || (holding && sequence.cache.held(*holding) == 0)) continue;
    if (least == nullptr || sequence.worth < least->worth) least = &sequence;
  }
  return least;
}

void SequencePool::make_room(const Sequence& sequence, int end) {
  // A window or a state is of no use without its end. Other sequences keep their beginnings.
  const bool trims = layout_->needs.window == 0 && !layout_->needs.recurrent;
  for (const Pool pool : kPools) {
    while (free_pages(pool) < sequence.cache.pages_lacking(pool, end)) {
      Sequence& victim = *least_worth(pool);
      age_ = std::max(age_, victim.worth);
      victim.rewind(trims ? page_start(victim.known - 1) : 0);
      if (victim.known == 0) victim.worth = 0;
    }
  }
}

void SequencePool::clear() {
  for (Sequence& sequence : sequences_) {
    sequence.running = false;
    sequence.steps_in_flight = 0;
    sequence.rewind(0);
    retire(sequence);
  }
}

}  // namespace scoria
