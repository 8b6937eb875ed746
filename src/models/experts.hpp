// Mixtures of experts, however a file stores them.
#pragma once

#include "models/family.hpp"

namespace scoria::models {

inline constexpr Key kExperts{"num_local_experts", "expert_count", "num_experts"};
inline constexpr Key kChosenExperts{"num_experts_per_tok", "expert_used_count", "top_k_experts"};
inline constexpr Key kExpertWidth{"moe_intermediate_size", "expert_feed_forward_length"};

// 0 in a dense model.
int count_experts(const Settings& settings);

// The layer's experts, as views of the stored tensors, with SiLU and a softmax over the chosen scores.
Mixture read_mixture(const Layer& w);

// [tokens, experts]
Tensor score_experts(Tensor x, const Layer& w);

}  // namespace scoria::models
