#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/multiplier.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

// A token's Mixture::chosen experts, the best first.
struct Route {
  std::array<std::int32_t, kMaxChosenExperts> experts;
  std::array<float, kMaxChosenExperts> weights;
};

// A NaN ranks above every number, so that it reaches the weights.
Route route_token(const Mixture& mixture, std::span<const float> scores);

struct ExpertOperands {
  Matrix in;        // [tokens, cols]
  Matrix scores;    // [tokens, experts]
  Matrix residual;  // has no data if the op has none
  Matrix out;
  std::span<const ResidentMatrix> matrices;  // as matrices_of() gives them
};

// What mix_experts() takes of `memory` for up to this many tokens.
std::size_t experts_bytes(const Mixture& mixture, std::span<const ResidentMatrix> matrices, std::int64_t tokens);

void mix_experts(Team& team, Multiplier& multiplier, const op::Experts& op, const ExpertOperands& operands,
                 Scratch memory);

}  // namespace scoria::cpu
