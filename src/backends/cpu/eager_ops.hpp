#pragma once

#include "base/thread_pool.hpp"
#include "graph/eager.hpp"

namespace scoria::cpu {

// `a` and `b` point at the operands' offsets.
void compute(const eager::Op& op, const float* a, const float* b, float* out, ThreadPool& pool);

}  // namespace scoria::cpu
