#pragma once

#include <span>

#include "backends/cpu/cache.hpp"
#include "backends/cpu/team.hpp"

namespace scoria::cpu {

struct AttentionOperands {
  Matrix queries;  // [tokens, heads * head_dim]
  Cache keys;
  Cache values;
  Matrix out;  // as queries
  std::span<const TokenPlace> places;
};

// What attend() takes of `memory` in any step of the plan.
std::size_t attention_bytes(const op::Attention& op, const Plan& plan);

void attend(Team& team, const op::Attention& op, const AttentionOperands& operands, Scratch memory);

}  // namespace scoria::cpu
