#include "backends/cpu/plan_layout.hpp"

#include <algorithm>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/experts.hpp"
#include "backends/cpu/op_weights.hpp"
#include "backends/cpu/recurrences.hpp"
#include "graph/data_flow.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::cpu {
namespace {

OpLayout layout_of(const Op& op, const Plan& plan, const op::Product* head, Precision precision,
                   const Kernels& kernels) {
  OpLayout layout{.matrices = matrices_of(op, precision, kernels)};
  if (const auto* product = std::get_if<op::Product>(&op)) {
    // What rounding loses before the head goes straight into the logits, and some models have large outliers there.
    const int terms = product == head ? 2 : 1;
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

// A product whose result only one other product reads, in int8, can quantize it while it is in the threads' caches.
std::vector<bool> hand_over_groups(const Plan& plan, std::span<OpLayout> ops) {
  const std::vector<int> readers = count_readers(plan);
  std::vector<bool> is_projection(plan.values.size());
  std::vector<bool> is_groups(plan.values.size());
  for (std::size_t index = 0; index < ops.size(); ++index) {
    const auto* product = std::get_if<op::Product>(&plan.ops[index]);
    if (product == nullptr) continue;
    for (const op::Projection& projection : product->projections) is_projection[projection.out] = true;
    OpLayout& layout = ops[index];
    const auto is_int8 = [](const ResidentMatrix& matrix) { return matrix.layout.has_value(); };
    if (is_projection[product->in] && readers[product->in] == 1 && !product->norm && layout.forms.terms == 1 &&
        std::ranges::all_of(layout.matrices, is_int8)) {
      is_groups[product->in] = true;
      layout.bytes = 0;
    }
  }
  return is_groups;
}

// One per value, then one per op. Caches, and values that no op writes, take no bytes.
std::vector<Lifetime> lifetimes_of(const Plan& plan, const PlanLayout& layout) {
  std::vector<Lifetime> lifetimes(plan.values.size());
  int index = 0;
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) lifetimes[id].last = index;
    for (const ValueId id : outputs_of(op)) {
      if (plan.value(id).rows == Rows::cache) continue;
      const Operand::Forms forms = layout.is_groups[id] ? Operand::kGroupsAlone : Operand::Forms{.floats = true};
      lifetimes[id] = {
          .bytes = Operand::bytes_for(forms, plan.capacity(id), plan.value(id).cols), .first = index, .last = index};
    }
    lifetimes.push_back({.bytes = layout.ops[index].bytes, .first = index, .last = index});
    ++index;
  }
  for (const ValueId id : plan.results) lifetimes[id].last = index;
  return lifetimes;
}

}  // namespace

PlanLayout::PlanLayout(const Plan& plan, const Team& team, Precision precision, const CacheShape& cache) {
  const op::Product* const head = find_head(plan);
  std::int64_t widest = 0;
  for (const Op& op : plan.ops) {
    ops.push_back(layout_of(op, plan, head, precision, team.kernels()));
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
  // By ops, since a part of a split plan still lists the values of the others.
  for (const Op& op : plan.ops) {
    for (const std::vector<ValueId>& ids : {inputs_of(op), outputs_of(op)}) {
      for (const ValueId id : ids) {
        const Value& value = plan.value(id);
        if (value.rows != Rows::cache) continue;
        widest = std::max<std::int64_t>(widest, value.cols);
        cache_bytes[value.cache_index] =
            cache.pages[value.pool] * Cache(value, cache_type_for(precision, cache)).page_bytes();
      }
    }
  }
  team_bytes = team.bytes_for(widest);

  is_groups = hand_over_groups(plan, ops);
  const MemoryPlan memory = plan_memory(lifetimes_of(plan, *this), Scratch::kAlignment);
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
