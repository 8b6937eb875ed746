// All the memory that a plan needs, worked out without taking any.
#pragma once

#include <map>
#include <vector>

#include "backends/cpu/operand.hpp"
#include "backends/cpu/resident.hpp"

namespace scoria::cpu {

struct OpLayout {
  std::vector<ResidentMatrix> matrices;
  Operand::Forms forms;    // of a product's operand
  std::size_t offset = 0;  // of its working memory in the arena
  std::size_t bytes = 0;
};

// It points into its plan.
struct PlanLayout {
  PlanLayout(const Plan& plan, const Team& team, Precision precision, const CacheShape& cache);

  void count_weights(const Plan& plan, WeightTally& tally) const;

  std::vector<OpLayout> ops;
  std::vector<std::size_t> offsets;  // of each value in the arena
  std::vector<bool> is_groups;       // whether a value is kept only as a product's int8 operand
  std::size_t arena_bytes = 0;
  std::size_t team_bytes = 0;
  std::map<int, std::size_t> cache_bytes;  // by Value::cache_index
  std::map<int, std::size_t> state_bytes;  // by the `state` of an op
};

}  // namespace scoria::cpu
