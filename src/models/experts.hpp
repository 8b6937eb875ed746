// Mixtures of experts, however a file stores them.
#pragma once

#include "models/family.hpp"

namespace scoria::models {

// 0 in a dense model.
int count_experts(const Settings& settings);

// The layer's experts, as views of the stored tensors, with SiLU and a softmax over the chosen scores.
Mixture read_mixture(const Layer& w);

// [tokens, experts]
Tensor score_experts(Tensor x, const Layer& w);

}  // namespace scoria::models
