// The plan that is made before a model loads: how large its cache is, and which device has which part.
#pragma once

#include <string>
#include <vector>

#include "engine/cache_layout.hpp"
#include "engine/placement.hpp"
#include "graph/footprint.hpp"

namespace scoria {

// All that the plan can choose, as numbers.
struct Sizes {
  int context = 0;
  int step_tokens = 0;
  int sequences = 1;
  int contexts = 1;
  int int8_cache = 0;
  int host_embedding = 0;
  int host_experts = 0;
  int host_layers = 0;

  auto operator<=>(const Sizes&) const = default;
};

struct Fit {
  struct Share {
    std::string backend;  // for people
    Footprint footprint;
    bool is_limited = true;  // the host's share beside a GPU is not: its weights can stay in their file

    std::int64_t spare_bytes() const { return static_cast<std::int64_t>(footprint.available - footprint.total()); }
  };

  Sizes wanted;
  Sizes sizes;
  StepPlanner planner;
  CacheLayout layout;
  CacheShape cache;
  std::vector<StepShape> largest;  // the steps that need the most working memory
  std::vector<Share> shares;       // by site

  const Share* first_misfit() const;
  bool fits() const { return first_misfit() == nullptr; }
  // Of all limited shares together. Negative if they lack memory.
  std::int64_t spare_bytes() const;
};

// For people, a sentence each: what each device holds, and then what was given up and what that costs.
std::vector<std::string> describe_shares(const Fit& fit);
std::vector<std::string> describe_concessions(const Fit& fit);

}  // namespace scoria
