// Cuts a plan into parts that run one after another, on several back ends.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "graph/plan.hpp"

namespace scoria {

// Value ids are those of the whole plan.
struct PlanPart {
  int site = 0;                    // which back end runs it
  Plan plan;                       // fused. Its results are those of the whole, and what later parts import
  std::vector<ValueId> imports;    // they lie side by side in its op::Input
  std::vector<ValueId> last_uses;  // the imports that no later part has
};

// `plan` is not fused yet, and has no op::Input. All ops that use one cache must have one site.
std::vector<PlanPart> partition(const Plan& plan, const std::function<int(const Op&)>& site_of);

// The results of earlier parts: [tokens, cols] each.
using Passed = std::map<ValueId, std::vector<float>>;

// The input of a part for a step of `tokens`.
std::vector<float> gather_imports(const PlanPart& part, int tokens, const Passed& results);

}  // namespace scoria
