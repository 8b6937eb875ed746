#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/matmul.hpp"
#include "backends/cpu/scratch.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

// A token's Mixture::chosen experts, the best first.
struct Route {
  std::array<std::int32_t, kMaxChosenExperts> experts;
  std::array<float, kMaxChosenExperts> weights;
};

// A NaN ranks above every number, so that it reaches the weights.
Route route_token(const Mixture& mixture, std::span<const float> scores);

// Runs mixtures of experts. It sorts a step's tokens by expert, so that each expert's weights are decoded once.
class ExpertMixer {
 public:
  // x and out: [tokens, cols]. scores: [tokens, experts].
  void mix(ThreadPool& pool, const Mixture& mixture, Matrix x, Matrix scores, Matrix out);

  std::size_t bytes() const { return rows_.bytes() + gates_.bytes() + ups_.bytes(); }

 private:
  // One token's visit to one expert. Sorted by expert, visits are the rows of the products.
  struct Visit {
    std::int32_t expert;
    std::int32_t token;
    std::int32_t rank;  // in the token's route

    auto operator<=>(const Visit&) const = default;
  };

  void plan_visits(ThreadPool& pool, const Mixture& mixture, Matrix scores);
  void project(ThreadPool& pool, const Mixture& mixture, Matrix in, Weight Expert::* weight, Matrix out);

  std::vector<Route> routes_;  // by token
  std::vector<Visit> visits_;
  std::vector<std::int32_t> visit_of_;  // [tokens, chosen]
  std::vector<Multiplication> batch_;
  Scratch rows_;   // [visits, cols]: the experts' inputs, and later their outputs
  Scratch gates_;  // [visits, hidden]
  Scratch ups_;
};

}  // namespace scoria::cpu
