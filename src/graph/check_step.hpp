#pragma once

#include <span>

#include "graph/backend.hpp"

namespace scoria {

// What a plan can take, worked out once so that checking a step costs next to nothing and allocates nothing.
class StepChecker {
 public:
  StepChecker(const Plan& plan, const CacheShape& cache);

  // Throws unless every index that kernels will follow is in range: counts, sequences, positions, pages, output rows,
  // token ids and the size of `input`.
  void check(const Step& step, std::span<const float> input) const;

 private:
  StepShape shape_;
  CacheShape cache_;
  int input_cols_ = 0;
  std::int64_t vocabulary_ = 0;  // 0 if the plan embeds no token
  bool uses_cache_ = false;
};

}  // namespace scoria
