#pragma once

#include "backends/cpu/executor.hpp"

namespace scoria::cpu {

// The name, bytes and flops of one call of `op` in the executor's latest step.
KernelTime cost_of(const Op& op, const Executor& executor);

}  // namespace scoria::cpu
