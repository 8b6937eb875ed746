#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace scoria {

// A buffer that is in use from one op to another, both included.
struct Lifetime {
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct MemoryPlan {
  std::vector<std::size_t> offsets;  // one per lifetime
  std::size_t bytes = 0;
};

// Places buffers in one arena, so that those in use at the same time do not overlap.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes, std::size_t alignment);

}  // namespace scoria
