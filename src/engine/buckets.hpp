// The few step shapes for which programs are built.
#pragma once

#include "graph/step.hpp"

namespace scoria {

inline constexpr int kMaxStepTokens = 2048;
inline constexpr int kMaxStepOutputs = 64;

// The smallest bucket that holds `step`, whose positions are below `context`.
StepShape bucket_for(const Step& step, int context);

// Likewise, but it states the step's role: it is `decoding` if and only if the step is generated.
StepShape bucket_by_role(const Step& step, int context);

// How many of the `tokens` that are left to compute the next step should take: all, unless they would fill so little of
// their bucket that two smaller steps cost less.
int tokens_for_step(int tokens);

}  // namespace scoria
