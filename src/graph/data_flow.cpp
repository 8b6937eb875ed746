#include "graph/data_flow.hpp"

#include <algorithm>
#include <ranges>

namespace scoria {

std::vector<int> count_readers(const Plan& plan) {
  std::vector<int> readers(plan.values.size());
  for (const ValueId id : plan.results) ++readers[id];
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) ++readers[id];
  }
  return readers;
}

const op::Product* find_head(const Plan& plan) {
  const auto* const sample = plan.find<op::Sample>();
  if (sample == nullptr) return nullptr;
  ValueId logits = sample->logits;
  for (const Op& op : std::views::reverse(plan.ops)) {
    if (std::ranges::count(outputs_of(op), logits) == 0) continue;
    const bool adjusts = std::holds_alternative<op::AddBias>(op) || std::holds_alternative<op::Scale>(op) ||
                         std::holds_alternative<op::SoftCap>(op);
    if (!adjusts) return std::get_if<op::Product>(&op);
    logits = inputs_of(op).front();
  }
  return nullptr;
}

}  // namespace scoria
