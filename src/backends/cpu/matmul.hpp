#pragma once

#include <span>

#include "backends/cpu/matrix.hpp"
#include "base/thread_pool.hpp"
#include "quant/weight.hpp"

namespace scoria::cpu {

// out = x . weight', with x [tokens, cols], weight [rows, cols] and out [tokens, rows].
struct Multiplication {
  Matrix x;
  const Weight* weight;
  Matrix out;
};

// The threads share the work of the whole batch, whose weights have the same number of rows.
void matmul(ThreadPool& pool, std::span<const Multiplication> batch);

void matmul(ThreadPool& pool, Matrix x, const Weight& weight, Matrix out);

}  // namespace scoria::cpu
