// Where a plan's values go.
#pragma once

#include <vector>

#include "graph/plan.hpp"

namespace scoria {

// How often each value is read, by ValueId. The host counts as a reader of the results.
std::vector<int> count_readers(const Plan& plan);

// The product whose results are sampled, after any bias, scale or cap. Null if there is none.
const op::Product* find_head(const Plan& plan);

}  // namespace scoria
