#pragma once

#include "backends/cpu/kernels/kernels.hpp"
#include "base/thread_pool.hpp"
#include "graph/eager.hpp"

namespace scoria::cpu {

// `a` and `b` point at the operands' offsets.
void compute(const Kernels& kernels, const eager::Op& op, const float* a, const float* b, float* out, ThreadPool& pool);

}  // namespace scoria::cpu
