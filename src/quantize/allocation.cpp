#include "quantize/allocation.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/math.hpp"
#include "base/thread_pool.hpp"
#include "quantize/sensitivity.hpp"

namespace scoria::quantize {
namespace {

constexpr auto kLongBlockTypes = std::to_array<std::string_view>({"Q4_K", "Q5_K", "Q6_K", "Q8_0"});
constexpr auto kShortBlockTypes = std::to_array<std::string_view>({"Q4_0", "Q5_0", "Q5_1", "Q8_0"});

// 16 bits take twice as long to read as 8, for next to no gain. Only a group this small a share of all may have them.
constexpr std::int64_t kSmallShare = 2000;

// Matrices with one input, which kernels stack if their types are equal.
std::string_view group_name(std::string_view module) {
  constexpr auto kJoins = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"attn_k", "attn_q"},
      {"attn_v", "attn_q"},
      {"attn_gate", "attn_qkv"},
      {"ssm_beta", "ssm_alpha"},
      {"ffn_gate", "ffn_up"},
      {"ffn_gate_exps", "ffn_up_exps"},
      {"ffn_gate_shexp", "ffn_up_shexp"},
  });
  const auto* join = std::ranges::find(kJoins, module, [](const auto& pair) { return pair.first; });
  return join == kJoins.end() ? module : join->second;
}

std::uint64_t matrix_cost(const Matrix& matrix, const WeightType& type, const Cost& cost) {
  const std::uint64_t own = cost(matrix.tensor_name(), type, matrix.rows, matrix.cols);
  return matrix.is_head ? std::max(own, cost("output.weight", type, matrix.rows, matrix.cols)) : own;
}

}  // namespace

std::uint64_t total_cost(const Source& source, const Recipe& recipe, const Cost& cost) {
  std::uint64_t total = 0;
  for (const Matrix& matrix : recipe.matrices) total += matrix_cost(matrix, *matrix.type, cost);
  for (const Source::Tensor& tensor : source.tensors()) {
    const Weight& weight = tensor.weight;
    if (!tensor.matrix) total += cost(gguf_name(tensor.name), *weight.type, weight.rows, weight.cols);
  }
  return total;
}

Allocator::Allocator(const Source& source, int threads) : source_(source), threads_(threads) {
  const std::vector<Matrix>& matrices = source.matrices();
  std::map<std::pair<std::optional<int>, std::string_view>, Group> by_name;
  std::int64_t all_weights = 0;
  for (std::size_t index = 0; index < matrices.size(); ++index) {
    by_name[{matrices[index].layer, group_name(matrices[index].module)}].matrices.push_back(index);
    all_weights += matrices[index].weights();
  }
  for (auto& [name, group] : by_name) {
    const Matrix& first = matrices[group.matrices.front()];
    const bool has_long_blocks = first.cols % weight_type(kLongBlockTypes.front()).block_weights == 0;
    for (const std::string_view type : has_long_blocks ? kLongBlockTypes : kShortBlockTypes) {
      group.types.push_back(&weight_type(type));
    }
    std::int64_t weights = 0;
    for (const std::size_t index : group.matrices) weights += matrices[index].weights();
    if (weights * kSmallShare <= all_weights)
      group.types.push_back(first.type->bits == 16 ? first.type : &weight_type("F16"));
    groups_.push_back(std::move(group));
  }
}

std::uint64_t Allocator::cost_of(const Group& group, std::size_t choice, const Cost& cost) const {
  std::uint64_t total = 0;
  for (const std::size_t index : group.matrices)
    total += matrix_cost(source_.matrices()[index], *group.types[choice], cost);
  return total;
}

std::vector<std::size_t> Allocator::cheapest_choices(const Cost& cost) const {
  std::vector<std::size_t> choices;
  choices.reserve(groups_.size());
  for (const Group& group : groups_) choices.push_back(cost_of(group, 0, cost) == 0 ? kLongBlockTypes.size() - 1 : 0);
  return choices;
}

Recipe Allocator::recipe_of(const std::vector<std::size_t>& choices) const {
  Recipe recipe{std::string(kAutomatic), source_.matrices()};
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    for (const std::size_t index : groups_[i].matrices) recipe.matrices[index].type = groups_[i].types[choices[i]];
  }
  return recipe;
}

Recipe Allocator::smallest(const Cost& cost) const {
  return recipe_of(cheapest_choices(cost));
}

Recipe Allocator::largest(const Cost& cost) const {
  std::vector<std::size_t> choices = cheapest_choices(cost);
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (choices[i] == 0) choices[i] = groups_[i].types.size() - 1;
  }
  return recipe_of(choices);
}

void Allocator::measure_harm() {
  if (groups_.empty() || !groups_.front().harm.empty()) return;
  std::vector<std::vector<double>> harms(groups_.size());
  ThreadPool(threads_).for_each(std::ssize(groups_), [&](std::size_t i) {
    harms[i].resize(groups_[i].types.size());
    for (const std::size_t matrix : groups_[i].matrices) {
      const std::vector<double> own = expected_harm(source_, matrix, groups_[i].types);
      std::ranges::transform(harms[i], own, harms[i].begin(), std::plus());
    }
  });
  for (std::size_t i = 0; i < groups_.size(); ++i) groups_[i].harm = std::move(harms[i]);
}

// Greedy: takes the move to a larger type that removes the most harm a byte, until no move fits.
Recipe Allocator::within(std::uint64_t budget, const Cost& cost) {
  if (Recipe top = largest(cost); total_cost(source_, top, cost) <= budget) return top;
  measure_harm();
  std::vector<std::vector<std::uint64_t>> costs(groups_.size());
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    for (std::size_t choice = 0; choice < groups_[i].types.size(); ++choice)
      costs[i].push_back(cost_of(groups_[i], choice, cost));
  }
  std::vector<std::size_t> choices = cheapest_choices(cost);
  std::uint64_t left = budget - total_cost(source_, recipe_of(choices), cost);
  while (true) {
    struct Move {
      double worth = 0;
      std::size_t group = 0;
      std::size_t choice = 0;
      std::uint64_t price = 0;
    } best;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      const std::size_t now = choices[i];
      for (std::size_t next = now + 1; next < costs[i].size() && costs[i][now] > 0; ++next) {
        const std::uint64_t price = std::max(costs[i][next], costs[i][now]) - costs[i][now];
        const double worth = (groups_[i].harm[now] - groups_[i].harm[next]) / static_cast<double>(price + 1);
        if (price <= left && worth > best.worth) best = {worth, i, next, price};
      }
    }
    if (best.worth == 0) return recipe_of(choices);
    choices[best.group] = best.choice;
    left -= best.price;
  }
}

}  // namespace scoria::quantize
