#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "graph/backend.hpp"

namespace scoria {

// What a plan can take, worked out once so that checking a step costs next to nothing and allocates nothing.
class StepChecker {
 public:
  StepChecker(const Plan& plan, const CacheShape& cache);

  // Throws unless every index that kernels will follow is in range: counts, sequences, positions, pages, states,
  // output rows, token ids and the size of `input`.
  void check(const Step& step, std::span<const float> input) const;

 private:
  void check_span(const Span& span) const;
  void check_pages(const Span& span, Pool pool) const;
  void check_states(const Span& span, std::span<const Span> earlier) const;
  void check_recent(const Step& step, const Output& output) const;

  StepShape shape_;
  CacheShape cache_;
  int input_cols_ = 0;
  int logit_cols_ = 0;                      // 0 if the plan samples nothing
  std::optional<std::int64_t> vocabulary_;  // if the plan embeds tokens
  std::optional<std::int64_t> positions_;   // every position is below this, if any op depends on positions
  std::optional<std::int64_t> rope_rows_;   // of the shortest table
  PerPool<std::int64_t> reach_;             // how many cached positions a token touches, its own included
  bool recurrent_ = false;
};

// Throws unless Backend::wait() takes this ticket.
void check_ticket(Ticket ticket, Ticket latest);

}  // namespace scoria
