#include "engine/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/math.hpp"

namespace scoria {
namespace {

// A reply waits for the whole of a step, so beside replies a prompt gets only this part of a chunk.
constexpr int kChunkPartsBesideReplies = 4;

}  // namespace

Scheduler::Scheduler(const CacheLayout& layout, const CacheShape& cache) : layout_(layout), pool_(layout_, cache) {
  for (std::vector<Share>& shares : shares_) shares.reserve(static_cast<std::size_t>(cache.sequences));
  step_.outputs.reserve(kMaxStepOutputs);
  updates_.reserve(kMaxStepOutputs);
}

RequestId Scheduler::add(Request request) {
  Job job{.id = next_id_, .request = std::move(request)};
  const int max_tokens = job.request.max_tokens;
  if (job.prompt() < 1 || job.prompt() >= layout_.context || max_tokens < 1) {
    fail(ErrorKind::invalid_argument, "A prompt of {} tokens with a reply of {} cannot run in a context of {}.",
         job.prompt(), max_tokens, layout_.context);
  }
  job.given = job.prompt();
  job.limit = job.prompt() + std::min(max_tokens, layout_.context - job.prompt());
  if (job.request.host_sampler) job.request.run_ahead = 0;
  if (job.request.scores_prompt) job.to_score = job.prompt() - 1;
  for (const Pool pool : kPools) {
    if (layout_.page_quota(job.positions())[pool] <= pool_.pages(pool)) continue;
    fail(ErrorKind::context_overflow, "The request may reach {} tokens, but the cache holds {}. Ask for fewer.",
         job.limit, pool_.pages(pool) * kPageTokens);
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
  drop_started();
}

bool Scheduler::is_waiting(RequestId request) const {
  return std::ranges::find(waiting_, request, &Job::id) != waiting_.end();
}

void Scheduler::drop_started() {
  drop_drafts();
  running_.clear();
  host_rows_.clear();
  completed_ = planned_;
  pool_.clear();
}

Occupancy Scheduler::occupancy() const {
  Occupancy now{
      .running = static_cast<int>(running_.size()), .waiting = static_cast<int>(waiting_.size()), .pauses = pauses_};
  for (const Pool pool : kPools) {
    if (pool_.pages(pool) > 0)
      now.cache_held = std::max(now.cache_held, 1 - 1.0 * free_pages(pool) / pool_.pages(pool));
  }
  return now;
}

// Admission

void Scheduler::admit_waiting() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Sequence* sequence = pool_.start(waiting_.front());
    if (sequence == nullptr) return;
    running_.push_back(sequence);
  }
}

// The tokens of its steps in flight are dropped. They come out the same later, since noise depends on position alone.
void Scheduler::pause(Sequence& sequence) {
  Job& job = waiting_.emplace_front(sequence.job);
  job.request.prompt.assign(sequence.tokens.begin(), sequence.tokens.begin() + sequence.known);
  job.request.max_reused = job.prompt();
  ++pauses_;
  stop(sequence);
  settle(sequence);
}

// Planning

std::span<Sequence* const> Scheduler::replies() const {
  const auto is_reply = [&](const Sequence* sequence) { return stage_of(*sequence) == Stage::reply; };
  return std::ranges::all_of(running_, is_reply) ? running_ : std::span<Sequence* const>();
}

const Step* Scheduler::plan_step() {
  if (steps_in_flight() == kMaxQueuedSteps || !host_rows_.empty() || is_checking_drafts()) return nullptr;
  for (Sequence* sequence : running_) {  // a reply may have grown into LongRoPE's other angles
    if (sequence->steps_in_flight == 0 && !sequence->cache.has_angles_for(sequence->length())) sequence->resume(0);
  }
  if (!pool_.fits(SequencePool::Counted::not_idle)) {
    drop_drafts();
    while (!pool_.fits(SequencePool::Counted::running)) pause(*running_.back());
    // A stopped sequence holds its pages until its steps are complete.
    if (!pool_.fits(SequencePool::Counted::not_idle)) return nullptr;
  }
  admit_waiting();
  if (replies().empty()) drop_drafts();  // the kernels for prompts take none
  const Step* step = plan_next_role();
  drop_drafts();
  return step;
}

bool Scheduler::is_checking_drafts() const {
  return steps_in_flight() > 0 && std::ranges::any_of(shares(), [](const Share& share) { return share.drafted > 0; });
}

void Scheduler::drop_drafts() {
  for (Sequence* sequence : running_) sequence->wanted_draft = 0;
}

// Roles that may not share a step take turns.
const Step* Scheduler::plan_next_role() {
  step_.spans.clear();
  step_.outputs.clear();
  shares_of(planned_).clear();
  for (int tried = 0; tried < (layout_.by_role ? kRoles : 1); ++tried) {
    turn_ = static_cast<Role>((static_cast<int>(turn_) + 1) % kRoles);
    if (plan_rows() == 0) continue;
    ++planned_;
    return &step_;
  }
  return nullptr;
}

// Fills the step, and returns its number of tokens.
int Scheduler::plan_rows() {
  const int room = room_in_step();
  int rows = 0;
  const auto plan_all = [&](Stage stage, int end_row, std::size_t most_spans = SIZE_MAX) {
    for (Sequence* sequence : running_) {
      if (rows == end_row || step_.spans.size() == most_spans) return;
      if (has_turn(*sequence) && stage_of(*sequence) == stage) rows += plan_span(*sequence, rows, end_row - rows);
    }
  };
  plan_all(Stage::reply, std::min(room, kMaxStepOutputs), ceil_div(running_.size(), layout_.lanes));
  const int reply_rows = rows;
  // Short prompts overtake long ones, but leave them half of the room that the replies do.
  const auto is_long = [&](const Sequence* sequence) { return stage_of(*sequence) == Stage::long_prompt; };
  plan_all(Stage::short_prompt, std::ranges::any_of(running_, is_long) ? (rows + room) / 2 : room);
  plan_all(Stage::long_prompt, room);
  step_.generated = rows == reply_rows;
  return rows;
}

Scheduler::Stage Scheduler::stage_of(const Sequence& sequence) const {
  const int left = sequence.uncomputed();
  const bool repeats_guesses = sequence.cache.size() >= sequence.job.prompt() && left <= kMaxReplySpan;
  if (layout_.by_role ? sequence.cache.role() != Role::prompt : left == 1 || repeats_guesses) return Stage::reply;
  return left <= layout_.step_tokens ? Stage::short_prompt : Stage::long_prompt;
}

int Scheduler::room_in_step() const {
  const bool has_replies = std::ranges::any_of(
      running_, [](const Sequence* sequence) { return sequence->length() > sequence->job.prompt(); });
  const int shortened = std::max(layout_.step_tokens / kChunkPartsBesideReplies, 2 * kMaxStepOutputs);
  const int most = has_replies ? std::min(layout_.step_tokens, shortened) : layout_.step_tokens;
  int left = 0;
  for (const Sequence* sequence : running_) {
    if (has_turn(*sequence)) left += sequence->cache.span_end(sequence->length()) - sequence->cache.size();
    if (left >= most) return most;
  }
  const int taken = tokens_for_step(left);
  return taken < left ? taken : most;
}

// Adds as many of the sequence's tokens to the step as can run, up to `room`, and returns their number.
int Scheduler::plan_span(Sequence& sequence, int first_row, int room) {
  const Job& job = sequence.job;
  const int length = sequence.length();
  if (length == job.limit || length - sequence.known > job.request.run_ahead) return 0;
  const int outputs_left = kMaxStepOutputs - static_cast<int>(step_.outputs.size());
  if (outputs_left == 0) return 0;

  SequenceCache& cache = sequence.cache;
  if (!cache.has_angles_for(length)) return 0;

  const int begin = cache.size();
  int end = cache.span_end(std::min({length, begin + room, job.is_scoring() ? job.scored + outputs_left : length}));
  if (end == begin || !cache.has_room(end, sequence.completed - 1)) return 0;
  const int drafted = end < length ? 0 : fit_draft(sequence, std::min(begin + room - end, outputs_left - 1));
  end += drafted;
  sequence.tokens.resize(sequence.tokens.size() + drafted);

  pool_.make_room(sequence, end);
  step_.spans.push_back(cache.extend(sequence.slice(begin, end), drafted));
  ++sequence.steps_in_flight;
  shares_of(planned_).push_back(
      {&sequence, begin, end, drafted, plan_outputs(sequence, first_row, begin, end, drafted)});
  return end - begin;
}

// How many of the guesses that are wanted can follow the sequence's last token in its span.
int Scheduler::fit_draft(const Sequence& sequence, int most) const {
  const SequenceCache& cache = sequence.cache;
  const int length = sequence.length();
  const auto can_end_at = [&](int end) {
    return end < sequence.job.limit && end - cache.size() <= kMaxReplySpan && cache.span_end(end) == end &&
           cache.has_angles_for(end) && cache.has_room(end, sequence.completed - 1);
  };
  int drafted = std::min(sequence.wanted_draft, most);
  while (drafted > 0 && !can_end_at(length + drafted)) --drafted;
  return drafted;
}

// Returns the output that samples the sequence's next token, if the span reaches that far.
int Scheduler::plan_outputs(Sequence& sequence, int first_row, int begin, int end, int drafted) {
  Job& job = sequence.job;
  const auto add_output = [&](int position, std::optional<TokenId> given) -> Output& {
    if (HostSampler* sampler = job.request.host_sampler.get()) {
      host_rows_.push_back({sampler, static_cast<int>(step_.outputs.size()), sequence.slice(0, position + 1), given,
                            position >= end - drafted});
    }
    return step_.outputs.emplace_back(Output{.row = first_row + position - begin});
  };
  for (; job.scored < std::min(end, job.to_score); ++job.scored)
    add_output(job.scored, sequence.tokens[job.scored + 1]);
  if (end < sequence.length()) return Share::kNoOutput;

  const int first_output = static_cast<int>(step_.outputs.size());
  const Sampling& sampling = job.request.sampling;
  for (int seen = end - drafted; seen <= end; ++seen) {
    Output& output = add_output(seen - 1, std::nullopt);
    output.sampler = sampling.settings;
    output.recent = sampling.penalized(sequence.slice(0, seen));
  }
  sequence.tokens.push_back(kPendingToken);  // within its capacity, so the step's views stay valid
  return first_output;
}

// Results

std::span<const Update> Scheduler::complete_step(std::span<const TokenId> sampled) {
  updates_.clear();
  for (const Share& share : shares_of(completed_)) {
    Sequence& sequence = *share.sequence;
    --sequence.steps_in_flight;
    if (sequence.running) {
      sequence.completed = share.end;
      if (share.output != Share::kNoOutput) accept_tokens(share, sampled.subspan(share.output, share.drafted + 1));
    }
    settle(sequence);
  }
  if (++completed_ == planned_) host_rows_.clear();
  return updates_;
}

// A draw depends only on the logits, the seed and the position. So as long as the guesses are the tokens that were
// drawn, each row has drawn what a step of its own would have, and the reply is the same.
void Scheduler::accept_tokens(const Share& share, std::span<const TokenId> sampled) {
  Sequence& sequence = *share.sequence;
  const auto right = static_cast<int>(std::ranges::mismatch(share.draft(), sampled).in2 - sampled.begin());
  DraftCounts& counts = sequence.job.drafts;
  counts.drafted += share.drafted;
  counts.misses += right < share.drafted ? 1 : 0;
  for (int row = 0; row <= right && sequence.running; ++row) {
    counts.accepted += row > 0 ? 1 : 0;
    accept_token(sequence, sampled[row]);
  }
  if (share.drafted == 0 || !sequence.running) return;
  sequence.tokens.resize(static_cast<std::size_t>(sequence.known));
  sequence.cache.drop_guesses(sequence.known - 1);
  sequence.completed = sequence.cache.size();
}

void Scheduler::accept_token(Sequence& sequence, TokenId token) {
  const Job& job = sequence.job;
  Update update{.request = job.id, .token = token, .cached_tokens = *job.reused, .drafts = job.drafts};
  const std::vector<TokenId>& stop_tokens = job.request.stop_tokens;
  if (token == kNonFiniteLogits) {
    update.ending = Ending::non_finite_logits;
    sequence.known = 0;  // any of its keys and values may be spoilt
  } else {
    sequence.tokens[static_cast<std::size_t>(sequence.known++)] = token;
    if (sequence.known == job.limit) update.ending = Ending::length;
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
  sequence.rewind(std::min(sequence.cache.size(), sequence.known));
  if (sequence.may_have_run_ahead) {
    sequence.cache.assume_run_to(std::min(sequence.known + kMaxQueuedSteps - 1, sequence.job.positions()));
  }
  pool_.retire(sequence);
}

}  // namespace scoria
