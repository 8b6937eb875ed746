#include "graph/check_step.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace scoria {
namespace {

constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  fail(ErrorKind::invalid_argument, "The step does not fit its program: {}.",
       fmt::format(format, std::forward<Args>(args)...));
}

void lower(std::optional<std::int64_t>& limit, std::int64_t value) {
  limit = std::min(limit.value_or(value), value);
}

// `tokens` lie at consecutive positions.
void check_tokens(std::span<const TokenId> tokens, std::int64_t position, std::int64_t vocabulary) {
  for (const TokenId token : tokens) {
    if (token == kPendingToken) {
      if (position < 1) refuse("no earlier step can have sampled the token at position {}", position);
    } else if (token < 0 || token >= vocabulary) {
      refuse("token {} is outside the vocabulary of {}", token, vocabulary);
    }
    ++position;
  }
}

}  // namespace

StepChecker::StepChecker(const Plan& plan, const CacheShape& cache) : shape_(plan.shape), cache_(cache) {
  const auto index_by_position = [&](const Weight& table) {
    lower(positions_, std::min<std::int64_t>(table.rows, shape_.depth));
  };
  const auto note_rope = [&](const Rope& rope) {
    index_by_position(rope.table);
    lower(rope_rows_, rope.table.rows);
  };
  const Overloaded note{
      [&](const op::Input& input) { input_cols_ = plan.value(input.out).cols; },
      [&](const op::Embed& embed) {
        if (embed.by == op::Embed::By::token) {
          lower(vocabulary_, embed.table.rows);
        } else {
          index_by_position(embed.table);
        }
      },
      [&](const op::Product& product) {
        for (const op::Projection& projection : product.projections) {
          if (projection.rope) note_rope(*projection.rope);
        }
      },
      [&](const op::Rotate& rotate) { note_rope(rotate.rope); },
      [&](const op::Normalize& norm) {
        if (norm.rope) note_rope(*norm.rope);
      },
      [&](const op::Attention& mix) {
        std::int64_t& reach = reach_[plan.value(mix.keys).pool];
        reach = std::max<std::int64_t>(reach, mix.window > 0 ? mix.window : kNoLimit);
      },
      [&](const op::Sample& sample) { logit_cols_ = plan.value(sample.logits).cols; },
      [](const auto&) {},
  };
  for (const Op& op : plan.ops) {
    std::visit(note, op);
    recurrent_ = recurrent_ || is_recurrent(op);
    for (const ValueId id : outputs_of(op)) {
      if (plan.value(id).rows != Rows::cache) continue;
      std::int64_t& reach = reach_[plan.value(id).pool];
      reach = std::max<std::int64_t>(reach, 1);
      lower(positions_, shape_.depth);
    }
  }
}

void StepChecker::check(const Step& step, std::span<const float> input) const {
  std::int64_t tokens = 0;
  for (const Span& span : step.spans) tokens += std::ssize(span.tokens);
  if (tokens < 1 || tokens > shape_.tokens) refuse("it has {} tokens, not 1 to {}", tokens, shape_.tokens);
  if (std::ssize(step.outputs) > shape_.outputs) {
    refuse("it has {} outputs, not {} or fewer", step.outputs.size(), shape_.outputs);
  }
  if (std::ssize(input) != tokens * input_cols_) {
    refuse("its input has {} numbers, not {} rows of {}", input.size(), tokens, input_cols_);
  }
  for (auto span = step.spans.begin(); span != step.spans.end(); ++span) {
    check_span(*span);
    if (std::ranges::find(step.spans.begin(), span, span->sequence, &Span::sequence) != span) {
      refuse("sequence {} has two spans", span->sequence);
    }
    if (recurrent_) check_states(*span, {step.spans.begin(), span});
  }
  for (const Output& output : step.outputs) {
    if (output.row < 0 || output.row >= tokens) refuse("output row {} is not among its {} tokens", output.row, tokens);
    if (logit_cols_ > 0) check_recent(step, output);
  }
}

void StepChecker::check_span(const Span& span) const {
  if (span.sequence < 0 || span.sequence >= cache_.sequences) {
    refuse("sequence {} is not among the cache's {}", span.sequence, cache_.sequences);
  }
  if (span.tokens.empty()) refuse("sequence {} has an empty span", span.sequence);
  if (shape_.decoding && span.size() > kMaxReplySpan) {
    refuse("sequence {} has more than {} tokens", span.sequence, kMaxReplySpan);
  }
  const bool takes_drafts = shape_.decoding || shape_.tokens <= kFewTokens;
  if (span.drafted < 0 || span.drafted >= (takes_drafts ? span.size() : 1)) {
    refuse("sequence {} cannot have {} drafted tokens", span.sequence, span.drafted);
  }
  const std::int64_t end = span.first_position + std::ssize(span.tokens);
  const std::int64_t limit = positions_.value_or(kNoLimit);
  if (span.first_position < 0 || end > limit) {
    refuse("positions {} to {} are not all within the first {}", span.first_position, end - 1, limit);
  }
  if (vocabulary_) check_tokens(span.tokens, span.first_position, *vocabulary_);
  if (rope_rows_ && (span.rope_shift < 0 || end + span.rope_shift > *rope_rows_)) {
    refuse("a shift of {} takes position {} outside a RoPE table of {}", span.rope_shift, end - 1, *rope_rows_);
  }
  for (const Pool pool : kPools) {
    if (reach_[pool] > 0) check_pages(span, pool);
  }
}

void StepChecker::check_pages(const Span& span, Pool pool) const {
  const std::span<const std::int32_t> pages = span.pages[pool];
  const std::int64_t first = std::max<std::int64_t>(0, span.first_position - reach_[pool] + 1) / kPageTokens;
  const std::int64_t last = (span.first_position + std::ssize(span.tokens) - 1) / kPageTokens;
  if (last >= std::ssize(pages)) {
    refuse("sequence {} has {} pages, not the {} that it needs", span.sequence, pages.size(), last + 1);
  }
  for (std::int64_t index = first; index <= last; ++index) {
    const std::int32_t page = pages[static_cast<std::size_t>(index)];
    if (page < 0 || page >= cache_.pages[pool]) refuse("page {} is not among the cache's {}", page, cache_.pages[pool]);
  }
}

void StepChecker::check_states(const Span& span, std::span<const Span> earlier) const {
  for (const std::int32_t slot : {span.state_in, span.state_out}) {
    if (slot < 0 || slot >= cache_.states) refuse("state {} is not among the cache's {}", slot, cache_.states);
    const auto names_it = [&](const Span& other) { return other.state_in == slot || other.state_out == slot; };
    if (std::ranges::any_of(earlier, names_it)) refuse("two spans name state {}", slot);
  }
}

void StepChecker::check_recent(const Step& step, const Output& output) const {
  if (std::ssize(output.recent) > kMaxPenaltyLength) {
    refuse("{} tokens are under the penalty, not {} or fewer", output.recent.size(), kMaxPenaltyLength);
  }
  std::int64_t row = output.row;
  auto span = step.spans.begin();
  for (; row >= std::ssize(span->tokens); ++span) row -= std::ssize(span->tokens);
  check_tokens(output.recent, span->first_position + row + 1 - std::ssize(output.recent), logit_cols_);
}

void check_ticket(Ticket ticket, Ticket latest) {
  if (ticket > 0 && ticket <= latest && latest - ticket < kMaxQueuedSteps) return;
  fail(ErrorKind::invalid_argument, "Step {} is not among the latest {} of {}. Wait for each step sooner.", ticket,
       kMaxQueuedSteps, latest);
}

}  // namespace scoria
