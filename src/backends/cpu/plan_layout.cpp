#include "backends/cpu/plan_layout.hpp"

#include <algorithm>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/device.hpp"
#include "backends/cpu/experts.hpp"
#include "backends/cpu/op_cost.hpp"
#include "backends/cpu/recurrences.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::cpu {
namespace {

// The head is the last product of a plan that samples. The rows of its input do not tell, in a plan for one token.
bool is_head(const Op& op, const Plan& plan) {
  const auto is_product = [](const Op& other) { return std::holds_alternative<op::Product>(other); };
  return std::none_of(&op + 1, &plan.ops.back() + 1, is_product) && plan.find<op::Sample>() != nullptr;
}

OpLayout layout_of(const Op& op, const Plan& plan, Precision precision, const Kernels& kernels) {
  OpLayout layout{.matrices = matrices_of(op, precision, kernels)};
  if (const auto* product = std::get_if<op::Product>(&op)) {
    // What rounding loses before the head goes straight into the logits, and some models have large outliers there.
    const int terms = is_head(op, plan) ? 2 : 1;
    for (const ResidentMatrix& matrix : layout.matrices) layout.forms.include(matrix, terms);
    layout.forms.floats = layout.forms.floats && product->norm;  // else the input itself serves
    layout.bytes = Operand::bytes_for(layout.forms, plan.capacity(product->in), plan.value(product->in).cols);
  } else if (const auto* experts = std::get_if<op::Experts>(&op)) {
    layout.bytes = experts_bytes(*experts->mixture, layout.matrices, plan.capacity(experts->in));
  } else if (const auto* attention = std::get_if<op::Attention>(&op)) {
    layout.bytes = attention_bytes(*attention, plan);
  }
  return layout;
}

// One per value, then one per op. Caches, and values that no op writes, take no bytes.
std::vector<Lifetime> lifetimes_of(const Plan& plan, std::span<const OpLayout> ops) {
  std::vector<Lifetime> lifetimes(plan.values.size());
  int index = 0;
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) lifetimes[id].last = index;
    for (const ValueId id : outputs_of(op)) {
      if (plan.value(id).rows == Rows::cache) continue;
      lifetimes[id] = {.bytes = sizeof(float) * plan.capacity(id) * plan.value(id).cols, .first = index, .last = index};
    }
    lifetimes.push_back({.bytes = ops[index].bytes, .first = index, .last = index});
    ++index;
  }
  for (const ValueId id : plan.results) lifetimes[id].last = index;
  return lifetimes;
}

}  // namespace

PlanLayout::PlanLayout(const Plan& plan, const Team& team, Precision precision, const CacheShape& cache) {
  std::int64_t widest = 0;
  for (const Op& op : plan.ops) {
    ops.push_back(layout_of(op, plan, precision, team.kernels()));
    for (const ResidentMatrix& matrix : ops.back().matrices) widest = std::max(widest, matrix.weight->cols);
    if (const auto* attention = std::get_if<op::Attention>(&op)) {
      widest = std::max<std::int64_t>(widest, plan.value(attention->queries).cols);
    }
    const auto note_state = [&](const auto& known) {
      if constexpr (requires { known.state; }) {
        state_bytes[known.state] = sizeof(float) * cache.states * state_size(known, team.kernels());
      }
    };
    std::visit(note_state, op);
  }
  for (const Value& value : plan.values) {
    if (value.rows != Rows::cache) continue;
    widest = std::max<std::int64_t>(widest, value.cols);
    cache_bytes[value.cache_index] =
        cache.pages[value.pool] * Cache(value, cache_type_for(precision, cache)).page_bytes();
  }
  team_bytes = team.bytes_for(widest);

  const MemoryPlan memory = plan_memory(lifetimes_of(plan, ops), Scratch::kAlignment);
  offsets = memory.offsets;
  for (std::size_t index = 0; index < ops.size(); ++index) ops[index].offset = offsets[plan.values.size() + index];
  arena_bytes = memory.bytes;
}

void PlanLayout::count_weights(const Plan& plan, WeightTally& tally) const {
  for (std::size_t index = 0; index < ops.size(); ++index) {
    for (const Weight& weight : weights_of(plan.ops[index])) tally.add(weight);
    for (const ResidentMatrix& matrix : ops[index].matrices) tally.add(matrix);
  }
}

}  // namespace scoria::cpu
