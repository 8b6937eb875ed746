#pragma once

#include "backends/cpu/matrix.hpp"
#include "base/thread_pool.hpp"
#include "quant/weight.hpp"

namespace scoria::cpu {

// out = x . weight', with x [tokens, cols], weight [rows, cols] and out [tokens, rows].
void matmul(ThreadPool& pool, Matrix x, const Weight& weight, Matrix out);

}  // namespace scoria::cpu
