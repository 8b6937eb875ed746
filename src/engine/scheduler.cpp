#include "engine/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace scoria {
namespace {

std::span<const TokenId> slice(const std::vector<TokenId>& tokens, int begin, int end) {
  return {tokens.begin() + begin, tokens.begin() + end};
}

}  // namespace

Scheduler::Scheduler(const CacheLayout& layout, const CacheShape& cache)
    : layout_(layout),
      pages_(cache.pages),
      allocators_{.whole = PageAllocator(cache.pages.whole), .window = PageAllocator(cache.pages.window)} {
  const auto slots = static_cast<std::size_t>(cache.sequences);
  sequences_.reserve(slots);
  for (int slot = 0; slot < cache.sequences; ++slot) {
    sequences_.push_back({.cache = SequenceCache(slot, layout_, allocators_)});
  }
  for (std::vector<Share>& shares : shares_) shares.reserve(slots);
}

RequestId Scheduler::add(Request request) {
  Job job{.id = next_id_, .request = std::move(request)};
  const int max_tokens = job.request.max_tokens;
  if (job.prompt() < 1 || job.prompt() >= layout_.context || max_tokens < 1) {
    fail(ErrorKind::invalid_argument, "A prompt of {} tokens with a reply of {} cannot run in a context of {}.",
         job.prompt(), max_tokens, layout_.context);
  }
  job.limit = job.prompt() + std::min(max_tokens, layout_.context - job.prompt());
  job.quota = layout_.page_quota(job.positions());
  for (const Pool pool : kPools) {
    if (job.quota[pool] <= pages_[pool]) continue;
    fail(ErrorKind::context_overflow, "The request may reach {} tokens, but the cache holds {}. Ask for fewer.",
         job.limit, pages_[pool] * kPageTokens);
  }
  waiting_.push_back(std::move(job));
  return next_id_++;
}

void Scheduler::cancel(RequestId request) {
  std::erase_if(waiting_, [&](const Job& job) { return job.id == request; });
  const auto found = std::ranges::find(running_, request, [](const Sequence* sequence) { return sequence->job.id; });
  if (found == running_.end()) return;
  Sequence& sequence = **found;
  stop(sequence);
  settle(sequence);
}

void Scheduler::reset() {
  waiting_.clear();
  running_.clear();
  completed_ = planned_;
  for (Sequence& sequence : sequences_) {
    sequence.running = false;
    sequence.steps_in_flight = 0;
    rewind(sequence, 0);
  }
}

// Admission

void Scheduler::admit_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Job& job = waiting_.front();
    Sequence* sequence = best_sequence_for(job.request.prompt);
    if (sequence == nullptr || !sequence->idle() || !can_promise(job.quota)) return;

    sequence->reused = reusable_prefix(*sequence, job.request.prompt);
    sequence->tokens.reserve(static_cast<std::size_t>(job.limit));
    sequence->tokens.assign(job.request.prompt.begin(), job.request.prompt.end());
    sequence->known = sequence->length();
    sequence->job = std::move(job);
    sequence->running = true;
    resume(*sequence, sequence->reused);
    running_.push_back(sequence);
  }
}

bool Scheduler::can_promise(const PerPool<int>& quota) const {
  return std::ranges::all_of(kPools, [&](Pool pool) {
    int promised = quota[pool];
    for (const Sequence& other : sequences_) promised += other.idle() ? 0 : other.job.quota[pool];
    return promised <= pages_[pool];
  });
}

// The one that holds the most of the prompt, and among equals the one that has gone unused the longest.
Scheduler::Sequence* Scheduler::best_sequence_for(std::span<const TokenId> prompt) {
  Sequence* best = nullptr;
  int best_prefix = -1;
  for (Sequence& sequence : sequences_) {
    if (sequence.running) continue;
    const int prefix = reusable_prefix(sequence, prompt);
    if (best == nullptr || prefix > best_prefix || (prefix == best_prefix && sequence.job.id < best->job.id)) {
      best = &sequence;
      best_prefix = prefix;
    }
  }
  return best;
}

int Scheduler::reusable_prefix(const Sequence& sequence, std::span<const TokenId> prompt) {
  const std::span<const TokenId> known = slice(sequence.tokens, 0, sequence.known);
  // The prompt's last token is always computed, for its logits.
  const auto differing = std::ranges::mismatch(known, prompt.first(prompt.size() - 1)).in1;
  return sequence.cache.resume_point(static_cast<int>(differing - known.begin()), static_cast<int>(prompt.size()));
}

void Scheduler::resume(Sequence& sequence, int position) {
  const Job& job = sequence.job;
  sequence.cache.resume(position, {.prompt = job.prompt(), .length = sequence.length(), .positions = job.positions()});
  sequence.completed = position;
}

void Scheduler::rewind(Sequence& sequence, int positions) {
  sequence.tokens.resize(static_cast<std::size_t>(positions));
  sequence.known = sequence.completed = positions;
  sequence.cache.rewind(positions);
}

// Planning

const Step* Scheduler::plan_step() {
  if (steps_in_flight() == kMaxQueuedSteps) return nullptr;
  admit_waiting();
  step_.spans.clear();
  step_.outputs.clear();
  shares_of(planned_).clear();

  const int room = room_in_step();
  int rows = 0;
  for (const bool decoding : {true, false}) {  // prompts get the room that replies leave
    for (Sequence* sequence : running_) {
      const bool one_token_left = sequence->length() - sequence->cache.size() == 1;
      if (one_token_left == decoding) rows += plan_span(*sequence, rows, room - rows);
    }
  }
  if (rows == 0) return nullptr;
  ++planned_;
  return &step_;
}

int Scheduler::room_in_step() const {
  int left = 0;
  for (const Sequence* sequence : running_) {
    left += sequence->cache.span_end(sequence->length()) - sequence->cache.size();
    if (left >= layout_.step_tokens) return layout_.step_tokens;
  }
  const int taken = tokens_for_step(left);
  return taken < left ? taken : layout_.step_tokens;
}

// Adds as many of the sequence's tokens to the step as can run, up to `room`, and returns their number.
int Scheduler::plan_span(Sequence& sequence, int first_row, int room) {
  const Request& request = sequence.job.request;
  const int length = sequence.length();
  if (length == sequence.job.limit || length - sequence.known > request.run_ahead) return 0;
  if (step_.outputs.size() == kMaxStepOutputs) return 0;

  SequenceCache& cache = sequence.cache;
  if (!cache.has_angles_for(length)) {  // the reply has grown into LongRoPE's other angles
    if (sequence.steps_in_flight > 0) return 0;
    resume(sequence, 0);
  }

  const int begin = cache.size();
  const int end = cache.span_end(std::min(length, begin + room));
  if (end == begin || !cache.has_room(end, sequence.completed - 1)) return 0;
  for (const Pool pool : kPools) {
    while (free_pages(pool) < cache.pages_lacking(pool, end)) evict_oldest_prefix(pool);
  }
  step_.spans.push_back(cache.extend(slice(sequence.tokens, begin, end)));
  const bool samples = end == length;
  if (samples) {
    const int penalized = request.sampling.settings.repeat_penalty == 1 ? 0 : request.sampling.penalty_length;
    step_.outputs.push_back({.row = first_row + end - begin - 1,
                             .sampler = request.sampling.settings,
                             .recent = slice(sequence.tokens, std::max(0, end - penalized), end)});
    sequence.tokens.push_back(kPendingToken);  // within its capacity, so the step's views stay valid
  }
  ++sequence.steps_in_flight;
  shares_of(planned_).push_back({.sequence = &sequence, .end = end, .samples = samples});
  return end - begin;
}

// There is one, since admission never promises more pages than the cache has.
void Scheduler::evict_oldest_prefix(Pool pool) {
  const auto rank = [&](const Sequence& sequence) {
    return std::pair(!sequence.idle() || sequence.cache.held(pool) == 0, sequence.job.id);
  };
  rewind(*std::ranges::min_element(sequences_, {}, rank), 0);
}

// Results

std::span<const Update> Scheduler::complete_step(std::span<const TokenId> sampled) {
  updates_.clear();
  std::size_t output = 0;
  for (const Share& share : shares_of(completed_)) {
    Sequence& sequence = *share.sequence;
    --sequence.steps_in_flight;
    if (sequence.running) {
      sequence.completed = share.end;
      if (share.samples) accept_token(sequence, sampled[output]);
    }
    if (share.samples) ++output;
    settle(sequence);
  }
  ++completed_;
  return updates_;
}

void Scheduler::accept_token(Sequence& sequence, TokenId token) {
  Update update{.request = sequence.job.id, .token = token, .cached_tokens = sequence.reused};
  const std::vector<TokenId>& stop_tokens = sequence.job.request.stop_tokens;
  if (token == kNonFiniteLogits) {
    update.ending = Ending::non_finite_logits;
    sequence.known = 0;  // any of its keys and values may be spoilt
  } else {
    sequence.tokens[static_cast<std::size_t>(sequence.known++)] = token;
    if (sequence.known == sequence.job.limit) update.ending = Ending::length;
    if (std::ranges::find(stop_tokens, token) != stop_tokens.end()) update.ending = Ending::stop;
  }
  if (update.ending) stop(sequence);
  updates_.push_back(update);
}

// How far decoding has run ahead depends on the device, and what a later prompt can reuse must not. So this keeps
// neither the latest token, which only running ahead computes, nor anything that running ahead overwrites.
void Scheduler::stop(Sequence& sequence) {
  const Job& job = sequence.job;
  sequence.may_have_run_ahead = sequence.known > job.prompt() && sequence.known < job.limit;
  sequence.running = false;
  sequence.known = std::max(0, sequence.known - 1);
  std::erase(running_, &sequence);
}

// Once no step uses them, gives back the pages that a stopped sequence took to run ahead.
void Scheduler::settle(Sequence& sequence) {
  if (!sequence.idle()) return;
  rewind(sequence, std::min(sequence.cache.size(), sequence.known));
  if (sequence.may_have_run_ahead) {
    sequence.cache.assume_run_to(std::min(sequence.known + kMaxQueuedSteps - 1, sequence.job.positions()));
  }
}

}  // namespace scoria
