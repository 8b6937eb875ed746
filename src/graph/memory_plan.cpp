#include "graph/memory_plan.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/math.hpp"

namespace scoria {

// Largest first, each at the lowest offset that is free for its whole life.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, std::size_t alignment) {
  std::vector<std::size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) { return lifetimes[index].bytes; });

  MemoryPlan plan{.offsets = std::vector<std::size_t>(lifetimes.size())};
  const auto size_of = [&](std::size_t index) { return round_up(lifetimes[index].bytes, alignment); };
  const auto offset_of = [&](std::size_t index) { return plan.offsets[index]; };
  std::vector<std::size_t> placed;  // by offset
  for (const std::size_t index : order) {
    std::size_t offset = 0;
    for (const std::size_t other : placed) {
      if (lifetimes[other].last < lifetimes[index].first || lifetimes[index].last < lifetimes[other].first) continue;
      if (offset + size_of(index) <= offset_of(other)) break;
      offset = std::max(offset, offset_of(other) + size_of(other));
    }
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + size_of(index));
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), index);
  }
  return plan;
}

}  // namespace scoria
