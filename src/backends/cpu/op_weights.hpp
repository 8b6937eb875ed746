#pragma once

#include <vector>

#include "graph/plan.hpp"

namespace scoria::cpu {

// The weights that an op holds by itself, which leaves out those of its Mixture.
std::vector<Weight*> own_weights_of(Op& op);

std::vector<Weight> weights_of(Op op);

}  // namespace scoria::cpu
