#pragma once

#include <cstdint>
#include <vector>

#include "graph/step.hpp"

namespace scoria::selftest {

// The token that the sampler draws for `position`, in f64. There are several only in a near-tie, which f32 may settle
// either way. `output.recent` must hold no kPendingToken.
std::vector<TokenId> acceptable_draws(const std::vector<double>& logits, const Output& output, std::int32_t position);

}  // namespace scoria::selftest
