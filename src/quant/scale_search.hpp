// Finds the scales at which groups of weights round with the least error.
//
// Each group has a lane of its own, so no sum crosses lanes, and nothing is fused or approximated: every processor
// gives the same bits. A weight's error counts for more the larger it is within its group.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace scoria::blocks {

inline constexpr std::size_t kTileGroups = 8;
inline constexpr std::size_t kLongestGroup = 32;

using PerGroup = std::array<float, kTileGroups>;

// Several groups, side by side.
struct Tile {
  // At most kTileGroups groups of `size`. Those that are lacking count as zeros.
  Tile(std::span<const float> groups, std::size_t size);

  std::size_t group_size;
  alignas(32) std::array<PerGroup, kLongestGroup> weights;
  alignas(32) std::array<PerGroup, kLongestGroup> importance;
  PerGroup lowest;  // at most 0
  PerGroup highest;
  PerGroup peak;  // whichever of the two is farther from 0
  PerGroup mean;
};

// The whole numbers that a type's codes stand for.
struct Levels {
  int low;
  int high;
};

// weight = step * level - minimum
struct Ladders {
  PerGroup step{};
  PerGroup minimum{};
};

// With no minimum. The peak goes near the lowest level, so steps have either sign.
Ladders fit_centred(const Tile& tile, Levels levels);

// For levels from 0. Steps and minimums are not negative.
Ladders fit_with_minimum(const Tile& tile, Levels levels);

// These two give whole multiples of units that several groups share, of at most `limit` in size.
PerGroup fit_centred_multiples(const Tile& tile, Levels levels, float unit, int limit);
Ladders fit_multiples_near(const Tile& tile, Levels levels, const Ladders& best, float step_unit, float minimum_unit,
                           int limit);

// Each weight's nearest level plus `zero`, group after group. codes: [kTileGroups * group_size]
void round_to_codes(const Tile& tile, Levels levels, const Ladders& ladders, int zero, std::uint8_t* codes);

}  // namespace scoria::blocks
