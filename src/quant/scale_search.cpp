#include "quant/scale_search.hpp"

#include <algorithm>
#include <limits>

// Vectors of unknown size cannot be members, and a tile is too narrow for AVX-512.
#define HWY_DISABLED_TARGETS (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | (HWY_AVX2 - 1))  // better targets are lower bits
#define HWY_TARGET_INCLUDE "quant/scale_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scoria::blocks::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kTileGroups> kFloats;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);
constexpr float kNegligible = 1e-18F;  // far below the least step that a type can store
constexpr float kEmphasis = 0.5F;      // of a weight of its group's mean size, over one of zero

using Floats = hn::Vec<decltype(kFloats)>;

Floats all(float value) {
  return hn::Set(kFloats, value);
}

Floats whole(int value) {
  return all(static_cast<float>(value));
}

Floats reciprocal_or_zero(Floats value) {
  return hn::IfThenElseZero(hn::Abs(value) > all(kNegligible), all(1) / value);
}

// As many of a tile's groups as a vector holds.
struct Groups {
  const Tile& tile;
  Levels levels;
  std::size_t first;

  Floats load(const PerGroup& values) const { return hn::LoadU(kFloats, &values[first]); }
  void store(Floats values, PerGroup& out) const { hn::StoreU(values, kFloats, &out[first]); }
  Floats nearest_level(Floats place) const {
    return hn::Round(hn::Clamp(place, whole(levels.low), whole(levels.high)));
  }
};

struct Candidate {
  Floats step = all(0);
  Floats minimum = all(0);
  Floats error = all(std::numeric_limits<float>::infinity());

  void keep_if_better(const Candidate& other) {
    const auto better = other.error < error;
    step = hn::IfThenElse(better, other.step, step);
    minimum = hn::IfThenElse(better, other.minimum, minimum);
    error = hn::IfThenElse(better, other.error, error);
  }
};

Floats error_of(const Groups& groups, Floats step, Floats minimum) {
  const Floats inverse = reciprocal_or_zero(step);
  Floats error = all(0);
  for (std::size_t i = 0; i < groups.tile.group_size; ++i) {
    const Floats height = groups.load(groups.tile.weights[i]) + minimum;
    const Floats miss = height - step * groups.nearest_level(height * inverse);
    error += groups.load(groups.tile.importance[i]) * miss * miss;
  }
  return error;
}

// Sums over a group, each term times its importance. A rest is what rounding left over, in steps. Fitting the rests,
// and not the weights, keeps small errors from vanishing in the difference of large sums.
struct Moments {
  Floats level = all(0);
  Floats rest = all(0);
  Floats level_level = all(0);
  Floats level_rest = all(0);
  Floats rest_rest = all(0);
};

// Inlined, so that sums which the caller does not use cost nothing.
HWY_INLINE Moments moments_of(const Groups& groups, Floats step, Floats minimum) {
  const Floats inverse = reciprocal_or_zero(step);
  Moments sums;
  for (std::size_t i = 0; i < groups.tile.group_size; ++i) {
    const Floats place = (groups.load(groups.tile.weights[i]) + minimum) * inverse;
    const Floats level = groups.nearest_level(place);
    const Floats rest = place - level;
    const Floats importance = groups.load(groups.tile.importance[i]);
    sums.level += importance * level;
    sums.rest += importance * rest;
    sums.level_level += importance * level * level;
    sums.level_rest += importance * level * rest;
    sums.rest_rest += importance * rest * rest;
  }
  return sums;
}

// Rounds at `step`, and gives the step that suits those levels best.
Candidate refit_step(const Groups& groups, Floats step) {
  const Moments sums = moments_of(groups, step, all(0));
  const Floats stretch = sums.level_rest * reciprocal_or_zero(sums.level_level);
  return {step + step * stretch, all(0), (sums.rest_rest - stretch * sums.level_rest) * step * step};
}

// The same for a step and a minimum, by least squares. They stay as they are if the minimum would turn negative.
Candidate refit_ladder(const Groups& groups, Floats total_importance, Floats step, Floats minimum) {
  const Moments sums = moments_of(groups, step, minimum);
  const Floats spread = sums.level_level - sums.level * sums.level / total_importance;
  const Floats together = sums.level_rest - sums.level * sums.rest / total_importance;
  const Floats stretch = hn::IfThenElseZero(spread > all(0.5F), together / spread);
  const Floats shift = (sums.rest - stretch * sums.level) / total_importance;
  const auto allowed = minimum >= step * shift;
  const Floats gain = hn::IfThenElseZero(allowed, stretch * sums.level_rest + shift * sums.rest);
  return {hn::IfThenElse(allowed, step + step * stretch, step),
          hn::IfThenElse(allowed, minimum - step * shift, minimum), (sums.rest_rest - gain) * step * step};
}

// Rounding errors change at random as the ladder moves under the weights, so each trial is a fresh draw. With more
// levels a longer step costs less, and the trials spread out.
Candidate best_centred(const Groups& groups) {
  constexpr int kTrials = 10;
  const int low = groups.levels.low;
  const float spacing = low < -64 ? 1.0F : low < -8 ? 0.35F : 0.25F;
  const float farthest = static_cast<float>(low) - (low < -64 ? 0.0F : 0.75F);
  Candidate best;
  for (int trial = 0; trial < kTrials; ++trial) {
    const float place_of_peak = farthest + spacing * static_cast<float>(trial);
    best.keep_if_better(refit_step(groups, groups.load(groups.tile.peak) / all(place_of_peak)));
  }
  return best;
}

// Each trial moves the two ends of the ladder inwards from the extreme weights, by so many steps.
Candidate best_with_minimum(const Groups& groups) {
  constexpr std::array kInsets{-0.35F, 0.0F, 0.35F, 0.7F};
  const Tile& tile = groups.tile;
  Floats total_importance = all(0);
  for (std::size_t i = 0; i < tile.group_size; ++i) total_importance += groups.load(tile.importance[i]);
  const Floats range = groups.load(tile.highest) - groups.load(tile.lowest);

  Candidate best;
  for (const float below : kInsets) {
    for (const float above : kInsets) {
      const Floats step = range / all(static_cast<float>(groups.levels.high) + below + above);
      const Floats minimum = hn::Max(all(0), all(0) - groups.load(tile.lowest) - step * all(below));
      best.keep_if_better(refit_ladder(groups, total_importance, step, minimum));
    }
  }
  best.keep_if_better(refit_ladder(groups, total_importance, best.step, best.minimum));
  return best;
}

template <typename Search>
Ladders for_all_groups(const Tile& tile, Levels levels, Search search) {
  Ladders ladders;
  for (std::size_t first = 0; first < kTileGroups; first += kLanes) {
    const Groups groups{tile, levels, first};
    const Candidate best = search(groups);
    groups.store(best.step, ladders.step);
    groups.store(best.minimum, ladders.minimum);
  }
  return ladders;
}

void weigh(Tile& tile) {
  for (std::size_t first = 0; first < kTileGroups; first += kLanes) {
    const Groups groups{tile, {}, first};
    Floats lowest = all(0);
    Floats highest = groups.load(tile.weights[0]);
    Floats sum = all(0);
    Floats sizes = all(0);
    for (std::size_t i = 0; i < tile.group_size; ++i) {
      const Floats weight = groups.load(tile.weights[i]);
      lowest = hn::IfThenElse(weight < lowest, weight, lowest);  // Min() may order the two zeros either way
      highest = hn::IfThenElse(weight > highest, weight, highest);
      sum += weight;
      sizes += hn::Abs(weight);
    }
    const Floats count = whole(static_cast<int>(tile.group_size));
    groups.store(lowest, tile.lowest);
    groups.store(highest, tile.highest);
    groups.store(hn::IfThenElse(highest + lowest > all(0), highest, lowest), tile.peak);
    groups.store(sum / count, tile.mean);
    const Floats emphasis = all(kEmphasis) * count * reciprocal_or_zero(sizes);
    for (std::size_t i = 0; i < tile.group_size; ++i) {
      groups.store(all(1) + emphasis * hn::Abs(groups.load(tile.weights[i])), tile.importance[i]);
    }
  }
}

Ladders centred(const Tile& tile, Levels levels) {
  return for_all_groups(tile, levels, best_centred);
}

Ladders with_minimum(const Tile& tile, Levels levels) {
  return for_all_groups(tile, levels, best_with_minimum);
}

// Multiples lie about as far apart as trials should, so each near one is tried as it is.
Ladders centred_multiples(const Tile& tile, Levels levels, float unit, int limit) {
  constexpr int kSmallerTrials = 1;
  constexpr int kLargerTrials = 8;
  return for_all_groups(tile, levels, [&](const Groups& groups) {
    const Floats exact = groups.load(tile.peak) * reciprocal_or_zero(all(unit) * whole(levels.low));
    Candidate best;
    for (int more = -kSmallerTrials; more <= kLargerTrials; ++more) {
      const Floats size = hn::Clamp(hn::Round(hn::Abs(exact)) + whole(more), all(0), whole(limit));
      const Floats multiple = hn::CopySign(size, exact);
      best.keep_if_better({multiple, all(0), error_of(groups, multiple * all(unit), all(0))});
    }
    return best;
  });
}

// For each step nearby, the two minimums that keep the middle of the weights most nearly on its level.
Ladders multiples_near(const Tile& tile, Levels levels, const Ladders& near, float step_unit, float minimum_unit,
                       int limit) {
  constexpr int kReach = 1;
  return for_all_groups(tile, levels, [&](const Groups& groups) {
    const Floats step = groups.load(near.step);
    const Floats minimum = groups.load(near.minimum);
    const Floats middle = (groups.load(tile.mean) + minimum) * reciprocal_or_zero(step);
    const Floats nearest = hn::Round(step * reciprocal_or_zero(all(step_unit)));
    Candidate best;
    for (int more = -kReach; more <= kReach; ++more) {
      const Floats steps = hn::Clamp(nearest + whole(more), all(0), whole(limit));
      const Floats wanted = minimum + (steps * all(step_unit) - step) * middle;
      const Floats below = hn::Floor(wanted * reciprocal_or_zero(all(minimum_unit)));
      for (const int up : {0, 1}) {
        const Floats minimums = hn::Clamp(below + whole(up), all(0), whole(limit));
        best.keep_if_better({steps, minimums, error_of(groups, steps * all(step_unit), minimums * all(minimum_unit))});
      }
    }
    return best;
  });
}

void codes_of(const Tile& tile, Levels levels, const Ladders& ladders, int zero, std::uint8_t* codes) {
  constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
  const std::size_t size = tile.group_size;
  std::array<std::array<std::int32_t, kTileGroups>, kLongestGroup> across;
  for (std::size_t first = 0; first < kTileGroups; first += kLanes) {
    const Groups groups{tile, levels, first};
    const Floats inverse = reciprocal_or_zero(groups.load(ladders.step));
    for (std::size_t i = 0; i < size; ++i) {
      const Floats place = (groups.load(tile.weights[i]) + groups.load(ladders.minimum)) * inverse;
      hn::StoreU(hn::ConvertTo(kInts, groups.nearest_level(place) + whole(zero)), kInts, &across[i][first]);
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t group = 0; group < kTileGroups; ++group) {
      codes[group * size + i] = static_cast<std::uint8_t>(across[i][group]);
    }
  }
}

}  // namespace
}  // namespace scoria::blocks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scoria::blocks {

HWY_EXPORT(weigh);
HWY_EXPORT(centred);
HWY_EXPORT(with_minimum);
HWY_EXPORT(centred_multiples);
HWY_EXPORT(multiples_near);
HWY_EXPORT(codes_of);

Tile::Tile(std::span<const float> groups, std::size_t size) : group_size(size) {
  if (groups.size() < kTileGroups * size) weights = {};
  for (std::size_t group = 0; group < groups.size() / size; ++group) {
    for (std::size_t i = 0; i < size; ++i) weights[i][group] = groups[group * size + i];
  }
  HWY_DYNAMIC_DISPATCH(weigh)(*this);
}

Ladders fit_centred(const Tile& tile, Levels levels) {
  return HWY_DYNAMIC_DISPATCH(centred)(tile, levels);
}

Ladders fit_with_minimum(const Tile& tile, Levels levels) {
  return HWY_DYNAMIC_DISPATCH(with_minimum)(tile, levels);
}

PerGroup fit_centred_multiples(const Tile& tile, Levels levels, float unit, int limit) {
  return HWY_DYNAMIC_DISPATCH(centred_multiples)(tile, levels, unit, limit).step;
}

Ladders fit_multiples_near(const Tile& tile, Levels levels, const Ladders& best, float step_unit, float minimum_unit,
                           int limit) {
  return HWY_DYNAMIC_DISPATCH(multiples_near)(tile, levels, best, step_unit, minimum_unit, limit);
}

void round_to_codes(const Tile& tile, Levels levels, const Ladders& ladders, int zero, std::uint8_t* codes) {
  HWY_DYNAMIC_DISPATCH(codes_of)(tile, levels, ladders, zero, codes);
}

}  // namespace scoria::blocks
#endif
