#include "engine/sequence_pool.hpp"

#include <algorithm>
#include <utility>

namespace scoria {
namespace {

int common_prefix(const Sequence& sequence, const Job& job) {
  if (sequence.job.request.cache_salt != job.request.cache_salt) return 0;
  const std::span<const TokenId> known = sequence.slice(0, sequence.known);
  return static_cast<int>(std::ranges::mismatch(known, job.reusable()).in1 - known.begin());
}

// Whether a prompt that shares `common` tokens may take the sequence's slot: little else is lost, or it is the chat's
// next turn, whose template has rewritten the reply.
bool is_next_turn(const Sequence& sequence, int common) {
  const bool repeats_prompt = sequence.job.prompt() - common <= std::min(common, kSnapshotMargin);
  return repeats_prompt || sequence.known - common <= std::min(common, kPageTokens);
}

}  // namespace

SequencePool::SequencePool(const CacheLayout& layout, const CacheShape& cache)
    : layout_(&layout),
      pages_(cache.pages),
      allocators_{.whole = PageAllocator(cache.pages.whole), .window = PageAllocator(cache.pages.window)},
      counted_in_(static_cast<std::size_t>(cache.pages.whole)) {
  sequences_.reserve(static_cast<std::size_t>(cache.sequences));
  for (int slot = 0; slot < cache.sequences; ++slot) {
    sequences_.push_back({.cache = SequenceCache(slot, layout, allocators_)});
  }
}

Sequence* SequencePool::start(Job& job) {
  Sequence* slot = least_worth(std::nullopt);
  if (slot == nullptr) return nullptr;
  const std::optional<Source> source = best_source(job, *slot);
  if (!source || !fits(Counted::not_idle, &job, *source)) return nullptr;

  const int reused = source->positions;
  if (source->in_place) slot = source->sequence;
  if (!source->in_place || !is_next_turn(*slot, common_prefix(*slot, job))) age_ = std::max(age_, slot->worth);
  if (!source->in_place) slot->cache.borrow(source->sequence->cache, reused);

  slot->tokens.reserve(static_cast<std::size_t>(job.limit));
  slot->tokens.assign(job.request.prompt.begin(), job.request.prompt.end());
  slot->known = slot->length();
  job.reused = job.reused.value_or(reused);
  slot->job = std::move(job);
  slot->running = true;
  slot->resume(reused);
  return slot;
}

// Nothing if a better one is on its way. `spare` is the slot that the job gets otherwise.
std::optional<SequencePool::Source> SequencePool::best_source(const Job& job, Sequence& spare) {
  const int prompt_end = layout_->prompt_end(job.given, job.prompt());
  const int in_spare = spare.cache.in_same_roles(common_prefix(spare, job), prompt_end);
  Source best{&spare, spare.cache.resume_point(in_spare, job.prompt()), true};
  int coming = 0;
  for (Sequence& sequence : sequences_) {
    const int same_tokens = common_prefix(sequence, job);
    const int common = sequence.cache.in_same_roles(same_tokens, prompt_end);
    const bool in_place = !sequence.running && is_next_turn(sequence, same_tokens);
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

// A newcomer needs a page of room for each besides, or it would pause at once.
bool SequencePool::fits(Counted counted, const Job* newcomer, const Source& source) {
  PerPool<int> needed;
  const auto add = [&](const Job& job, int length) {
    const int headroom = newcomer == nullptr ? 0 : kPageTokens;
    const PerPool<int> quota = layout_->page_quota(std::min(job.positions(), length + headroom));
    for (const Pool pool : kPools) needed[pool] += quota[pool];
  };
  const auto is_counted = [&](const Sequence& one) { return counted == Counted::running ? one.running : !one.idle(); };
  for (const Sequence& sequence : sequences_) {
    if (is_counted(sequence)) add(sequence.job, sequence.length() + sequence.wanted_draft);
  }
  if (newcomer != nullptr) add(*newcomer, newcomer->prompt());
  if (needed.window > pages_.window) return false;  // a shared page there soon leaves a window, and is replaced
  if (needed.whole <= pages_.whole) return true;

  ++count_;
  for (const Sequence& sequence : sequences_) {
    if (is_counted(sequence)) needed.whole -= count_again(sequence, sequence.cache.size());
  }
  if (newcomer != nullptr) needed.whole -= count_again(*source.sequence, source.positions);
  return needed.whole <= pages_.whole;
}

// Of the whole pages below `positions`, those that this count has met before.
int SequencePool::count_again(const Sequence& sequence, int positions) {
  int again = 0;
  for (const std::int32_t page : sequence.cache.pages(Pool::whole).first(positions / kPageTokens)) {
    if (std::exchange(counted_in_[page], count_) == count_) ++again;
  }
  return again;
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
