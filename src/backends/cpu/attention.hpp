#pragma once

#include <span>

#include "backends/cpu/matrix.hpp"
#include "backends/cpu/token_place.hpp"
#include "base/thread_pool.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

struct AttentionOperands {
  Matrix queries;  // [tokens, heads * head_dim]
  Matrix keys;     // [cache rows, kv_heads * head_dim]
  Matrix values;
  Matrix out;  // as queries
  Pool pool;   // of the keys and values
  int depth;   // every position is below this
};

void attend(ThreadPool& pool, const op::Attention& op, const AttentionOperands& operands,
            std::span<const TokenPlace> places);

}  // namespace scoria::cpu
