// Which steps a back end tunes its kernels for, and for how long each.
#pragma once

#include <chrono>
#include <vector>

#include "engine/trial_step.hpp"

namespace scoria {

struct TunedStep {
  Work work;
  std::vector<TunedKernel> kernels;  // empty if no time was left for it
};

// What the cache must have room for.
Batch tuning_batch(int context);

// The steps that matter most come first, and time that one leaves goes to the later ones.
std::vector<TunedStep> tune_kernels(Generator& generator, std::chrono::steady_clock::time_point deadline);

}  // namespace scoria
