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
          if (projection.rope) index_by_position(projection.rope->table);
        }
      },
      [&](const op::Rotate& rotate) { index_by_position(rotate.rope.table); },
      [&](const op::Attention& mix) {
        reach_ = std::max<std::int64_t>(reach_, mix.window > 0 ? mix.window : kNoLimit);
      },
      [&](const op::Sample& sample) { logit_cols_ = plan.value(sample.logits).cols; },
      [](const auto&) {},
  };
  for (const Op& op : plan.ops) {
    std::visit(note, op);
    for (const ValueId id : outputs_of(op)) {
      if (plan.value(id).rows != Rows::cache) continue;
      reach_ = std::max<std::int64_t>(reach_, 1);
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
  const std::int64_t end = span.first_position + std::ssize(span.tokens);
  const std::int64_t limit = positions_.value_or(kNoLimit);
  if (span.first_position < 0 || end > limit) {
    refuse("positions {} to {} are not all within the first {}", span.first_position, end - 1, limit);
  }
  if (vocabulary_) check_tokens(span.tokens, span.first_position, *vocabulary_);
  if (reach_ > 0) check_pages(span);
}

void StepChecker::check_pages(const Span& span) const {
  const std::int64_t first = std::max<std::int64_t>(0, span.first_position - reach_ + 1) / kPageTokens;
  const std::int64_t last = (span.first_position + std::ssize(span.tokens) - 1) / kPageTokens;
  if (last >= std::ssize(span.pages)) {
    refuse("sequence {} has {} pages, not the {} that it needs", span.sequence, span.pages.size(), last + 1);
  }
  for (std::int64_t index = first; index <= last; ++index) {
    const std::int32_t page = span.pages[static_cast<std::size_t>(index)];
    if (page < 0 || page >= cache_.pages) refuse("page {} is not among the cache's {}", page, cache_.pages);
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

}  // namespace scoria
