// The few step shapes for which programs are built.
#pragma once

#include "graph/step.hpp"

namespace scoria {

inline constexpr int kMaxStepTokens = 512;
inline constexpr int kMaxStepOutputs = 64;

// The smallest bucket that holds `step`, whose positions are below `context`.
StepShape bucket_for(const Step& step, int context);

}  // namespace scoria
