// Sampling in which no branch and no address depends on a logit, the seed or a token. The size of the vocabulary, the
// other settings and the number of recent tokens are public. GPU twins: sample_keys.comp and sample_bisect.comp.
#pragma once

#include <span>

#include "graph/step.hpp"

namespace scoria::cpu {

// As draw_token(), but for rounding.
TokenId draw_token_in_constant_time(std::span<const float> logits, const SamplerSettings& settings,
                                    std::span<const TokenId> recent, std::int32_t position);

// Adds 1 to counts[token], if there is one, by a pass over all of them.
void count_token(std::span<std::int32_t> counts, TokenId token);

// Takes presence + frequency * count from the logit of each token whose count is not 0.
void penalize_counted(std::span<float> logits, std::span<const std::int32_t> counts, float presence, float frequency);

}  // namespace scoria::cpu
