#pragma once

#include <span>

#include "graph/step.hpp"

namespace scoria::cpu {

// Draws the token for `position`, as SamplerSettings describes. `recent` holds no kPendingToken; an id in it
// that has no logit is ignored.
TokenId draw_token(std::span<const float> logits, const SamplerSettings& settings, std::span<const TokenId> recent,
                   std::int32_t position);

}  // namespace scoria::cpu
