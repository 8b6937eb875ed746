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

int page_quota(int positions, int window, int step_tokens) {
  if (window == 0 || window >= positions) return pages_for(positions);
  // Room for two chunks keeps the device busy. The window may also straddle a page's edge.
  return std::min(pages_for(positions), pages_for(window) + pages_for(2 * step_tokens) + 1);
}

Scheduler::Scheduler(const SchedulerLimits& limits) : limits_(limits), allocator_(limits.cache.pages) {
  const auto slots = static_cast<std::size_t>(limits.cache.sequences);
  sequences_.reserve(slots);
  for (int slot = 0; slot < limits.cache.sequences; ++slot) {
    sequences_.push_back({.slot = slot, .pages = PageTable(limits.context)});
  }
  for (std::vector<Share>& shares : shares_) shares.reserve(slots);
}

RequestId Scheduler::add(Request request) {
  const auto prompt = static_cast<int>(request.prompt.size());
  if (prompt < 1 || prompt >= limits_.context || request.max_tokens < 1) {
    fail(ErrorKind::invalid_argument, "A prompt of {} tokens with a reply of {} cannot run in a context of {}.", prompt,
         request.max_tokens, limits_.context);
  }
  const int limit = prompt + std::min(request.max_tokens, limits_.context - prompt);
  const int quota = page_quota(limit - 1, limits_.window, limits_.step_tokens);  // the last token is never fed back
  if (quota > limits_.cache.pages) {
    fail(ErrorKind::context_overflow, "The request may reach {} tokens, but the cache holds {}. Ask for fewer.", limit,
         limits_.cache.pages * kPageTokens);
  }
  waiting_.push_back({.id = next_id_, .request = std::move(request), .limit = limit, .quota = quota});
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
    int promised = job.quota;
    for (const Sequence& other : sequences_) promised += other.idle() ? 0 : other.job.quota;
    Sequence* sequence = best_sequence_for(job.request.prompt);
    if (sequence == nullptr || !sequence->idle() || promised > limits_.cache.pages) return;

    sequence->tokens.reserve(static_cast<std::size_t>(job.limit));
    sequence->reused = reusable_prefix(*sequence, job.request.prompt);
    rewind(*sequence, sequence->reused);
    sequence->tokens.assign(job.request.prompt.begin(), job.request.prompt.end());
    sequence->known = sequence->length();
    sequence->job = std::move(job);
    sequence->running = true;
    running_.push_back(sequence);
  }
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

int Scheduler::reusable_prefix(const Sequence& sequence, std::span<const TokenId> prompt) const {
  const std::span<const TokenId> cached = slice(sequence.tokens, 0, std::min(sequence.planned, sequence.known));
  // The prompt's last token is always computed, for its logits.
  const auto differing = std::ranges::mismatch(cached, prompt.first(prompt.size() - 1)).in1;
  const auto common = static_cast<int>(differing - cached.begin());
  const int begin = sequence.pages.begin();
  return common > begin && first_visible(common) >= begin ? common : 0;
}

int Scheduler::first_visible(int position) const {
  return limits_.window == 0 ? 0 : std::max(0, position - limits_.window + 1);
}

void Scheduler::rewind(Sequence& sequence, int positions) {
  sequence.tokens.resize(static_cast<std::size_t>(positions));
  sequence.known = sequence.planned = sequence.completed = positions;
  sequence.pages.truncate(positions, allocator_);
}

// Planning

const Step* Scheduler::plan_step() {
  if (steps_in_flight() == kMaxQueuedSteps) return nullptr;
  admit_waiting();
  step_.spans.clear();
  step_.outputs.clear();
  shares_of(planned_).clear();

  int rows = 0;
  for (const bool decoding : {true, false}) {  // prompts get the room that replies leave
    for (Sequence* sequence : running_) {
      const bool in_reply = sequence->planned >= std::ssize(sequence->job.request.prompt);
      if (in_reply == decoding) rows += plan_span(*sequence, rows);
    }
  }
  if (rows == 0) return nullptr;
  ++planned_;
  return &step_;
}

// Adds as many of the sequence's tokens to the step as can run, and returns their number.
int Scheduler::plan_span(Sequence& sequence, int first_row) {
  const Request& request = sequence.job.request;
  const int length = sequence.length();
  if (length == sequence.job.limit || length - sequence.known > request.run_ahead) return 0;
  if (step_.outputs.size() == kMaxStepOutputs) return 0;

  const int begin = sequence.planned;
  const int end = reserve_pages(sequence, std::min(length, begin + limits_.step_tokens - first_row));
  if (end == begin) return 0;
  step_.spans.push_back({.sequence = sequence.slot,
                         .first_position = begin,
                         .tokens = slice(sequence.tokens, begin, end),
                         .pages = sequence.pages.entries()});
  const bool samples = end == length;
  if (samples) {
    const int penalized = request.sampling.settings.repeat_penalty == 1 ? 0 : request.sampling.penalty_length;
    step_.outputs.push_back({.row = first_row + end - begin - 1,
                             .sampler = request.sampling.settings,
                             .recent = slice(sequence.tokens, std::max(0, end - penalized), end)});
    sequence.tokens.push_back(kPendingToken);  // within its capacity, so the step's views stay valid
  }
  sequence.planned = end;
  ++sequence.steps_in_flight;
  shares_of(planned_).push_back({.sequence = &sequence, .end = end, .samples = samples});
  return end - begin;
}

// Returns how far towards `end` the pages reach. Those that have left the window are given back only when others are
// needed, so that a later prompt can go back as far as possible.
int Scheduler::reserve_pages(Sequence& sequence, int end) {
  PageTable& pages = sequence.pages;
  while (pages.end() < end) {
    if (pages.held() >= sequence.job.quota) {
      const bool oldest_in_use = pages.begin() + kPageTokens > first_visible(sequence.completed - 1);
      if (oldest_in_use) return pages.end();
      pages.drop_oldest(allocator_);
    }
    if (allocator_.available() == 0) evict_oldest_prefix();
    pages.grow(allocator_);
  }
  return end;
}

// There is one, since admission never promises more pages than the cache has.
void Scheduler::evict_oldest_prefix() {
  const auto rank = [](const Sequence& sequence) {
    return std::pair(!sequence.idle() || sequence.pages.held() == 0, sequence.job.id);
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

void Scheduler::stop(Sequence& sequence) {
  sequence.running = false;
  // Its latest token is cached only if decoding ran ahead. Leaving it out makes reuse the same on every device.
  sequence.known = std::max(0, sequence.known - 1);
  std::erase(running_, &sequence);
}

// Once no step uses them, gives back the pages that a stopped sequence took to run ahead.
void Scheduler::settle(Sequence& sequence) {
  if (sequence.idle()) rewind(sequence, std::min(sequence.planned, sequence.known));
}

}  // namespace scoria
