// What a model gives up to fit, and in which order. Nothing here touches a device.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/fit.hpp"
#include "engine/load_options.hpp"

namespace scoria {

struct Concession {
  Concessions kind;
  int Sizes::* size;
  std::vector<int> steps;   // each saves more than the one before
  bool is_cramped = false;  // worth it only to keep the CPU out, or if nothing else fits
};

// The least harmful first. A later one of the same size takes the place of an earlier.
using Ladder = std::vector<Concession>;

struct Freedom {
  bool has_host = false;
  bool may_round_cache = false;
};

Ladder ladder_for(const Model& model, const Sizes& wanted, const Purpose& purpose, Freedom freedom);

// With every step taken.
Sizes smallest(const Sizes& wanted, const Ladder& ladder);

// Takes as few steps as it can of the most harmful concession, then of the next, and so on. Nothing if none fits.
std::optional<Sizes> least_conceded(const Sizes& wanted, const Ladder& ladder,
                                    const std::function<bool(const Sizes&)>& fits);

}  // namespace scoria
