// The i-quants and MXFP4: types whose values come from a grid.
#pragma once

#include <bit>
#include <cstring>

#include "quant/block.hpp"
#include "quant/grids.hpp"
#include "quant/half.hpp"

namespace scoria::blocks {

// The entries index(0), index(1) and so on, one after the other.
template <const Grid& kGrid, typename Index>
Values look_up(Index index) {
  Values values;
  for (std::size_t i = 0; i < kGroup / kGrid.width; ++i) {
    std::memcpy(&values[i * kGrid.width], &kGrid.values[index(i) * kGrid.width], kGrid.width);
  }
  return values;
}

// Negates value 8 * octet + i where signs(octet) has bit i. The values are positive, so no byte carries into the next.
template <typename Signs>
Values with_signs(const Values& values, Signs signs) {
  auto octets = std::bit_cast<std::array<std::uint64_t, 4>>(values);
  for (std::size_t i = 0; i < octets.size(); ++i) {
    const std::uint64_t negative = kBitsAsBytes[signs(i)];
    octets[i] = (octets[i] ^ negative * 255) + negative;
  }
  return std::bit_cast<Values>(octets);
}

// Some types store seven signs of eight. The last makes the number of minus signs even.
constexpr unsigned even_signs(unsigned seven) {
  return seven | (std::popcount(seven) & 1U) << 7;
}

// Below 4 bits a weight, scales are the odd multiples of a unit.
inline float odd_multiple(float unit, unsigned index) {
  return unit * static_cast<float>(2 * index + 1);
}

inline Scaling odd_multiples(float unit, unsigned indexes, unsigned width) {
  return Scaling({odd_multiple(unit, field_of(indexes, 0, width)), odd_multiple(unit, field_of(indexes, 1, width))});
}

// 4 bits a weight -----------------------------------------------------------------------------------------------------

// Files put levels i and i + 16 in a byte. An index into a grid of pairs has levels 2i and 2i + 1.
inline Bytes<16> pair_neighbours(const Bytes<16>& stored) {
  const auto twos = std::bit_cast<std::array<std::uint16_t, 8>>(stored);
  Bytes<16> pairs;
  for (std::size_t i = 0; i < twos.size(); ++i) {
    pairs[i] = static_cast<std::uint8_t>((twos[i] & 0x0FU) | (twos[i] >> 4 & 0xF0U));
    pairs[i + 8] = static_cast<std::uint8_t>((twos[i] >> 4 & 0x0FU) | (twos[i] >> 8 & 0xF0U));
  }
  return pairs;
}

template <typename Scale>
struct PairFields {
  Bytes<16> pairs;
  Scale scale;
};

template <std::size_t Groups, const Grid& kPairs, typename Scale, typename Super = Nothing>
struct FromPairs : FromGrid<Groups, kPairs, PairFields<Scale>, Super> {
  Values values(std::size_t group) const {
    return look_up<kPairs>([&](std::size_t i) { return this->fields[group].pairs[i]; });
  }
};

struct MXFP4 : FromPairs<1, kFp4Grid, std::uint8_t> {
  struct Stored {
    std::uint8_t exponent;
    Bytes<16> levels;
  };

  void unpack(const Stored& in) { fields[0] = {pair_neighbours(in.levels), in.exponent}; }

  // 2^(exponent - 128), which is subnormal for the first two.
  Scaling scaling(std::size_t group) const {
    const std::uint32_t exponent = fields[group].scale;
    return Scaling(std::bit_cast<float>(exponent < 2 ? 0x200000U << exponent : (exponent - 1) << 23));
  }
};

struct IQ4_NL : FromPairs<1, kIq4Grid, Half> {
  struct Stored {
    Half scale;
    Bytes<16> levels;
  };

  void unpack(const Stored& in) { fields[0] = {pair_neighbours(in.levels), in.scale}; }
  Scaling scaling(std::size_t group) const { return Scaling(half_to_float(fields[group].scale)); }
};

struct IQ4_XS : FromPairs<kSuperGroups, kIq4Grid, std::int8_t, Half> {
  struct Stored {
    Half unit;
    std::uint16_t scales_high;
    std::uint32_t scales_low;
    std::array<Bytes<16>, kGroups> levels;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) {
      const unsigned scale = field_of(in.scales_low, i, 4) | field_of(in.scales_high, i, 2) << 4;
      fields[i] = {pair_neighbours(in.levels[i]), static_cast<std::int8_t>(scale - 32)};
    }
    super = in.unit;
  }

  Scaling scaling(std::size_t group) const {
    return Scaling(half_to_float(super) * static_cast<float>(fields[group].scale));
  }
};

// 3 bits a weight: entries of 4 magnitudes, and signs -----------------------------------------------------------------

template <std::size_t Entries>
struct XxsFields {
  Bytes<Entries> indexes;
  Bytes<4> rest;  // seven signs for each octet, then a 4-bit scale

  unsigned signs(std::size_t octet) const { return even_signs(field_of(std::bit_cast<unsigned>(rest), octet, 7)); }
  unsigned scale() const { return rest[3] >> 4U; }
};

struct IQ3_XXS : FromGrid<kSuperGroups, kIq3XxsGrid, XxsFields<8>, Half> {
  struct Stored {
    Half unit;
    std::array<Bytes<8>, kGroups> indexes;
    std::array<Bytes<4>, kGroups> rest;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) fields[i] = {in.indexes[i], in.rest[i]};
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    return with_signs(look_up<kGrid>([&](std::size_t i) { return own.indexes[i]; }),
                      [&](std::size_t octet) { return own.signs(octet); });
  }

  Scaling scaling(std::size_t group) const {
    return Scaling(odd_multiple(half_to_float(super) / 4, fields[group].scale()));
  }
};

template <std::size_t Entries>
struct SFields {
  Bytes<Entries> indexes;
  Bytes<4> signs;
  std::uint8_t high;    // the top bits of the indexes
  std::uint8_t scales;  // 4 bits each

  unsigned index(std::size_t entry) const { return indexes[entry] | field_of(high, entry, 8 / Entries) << 8; }
};

struct IQ3_S : FromGrid<kSuperGroups, kIq3SGrid, SFields<8>, Half> {
  struct Stored {
    Half unit;
    std::array<Bytes<8>, kGroups> indexes;
    Bytes<kGroups> high;
    std::array<Bytes<4>, kGroups> signs;
    Bytes<kGroups / 2> scales;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) {
      const auto scale = static_cast<std::uint8_t>(field_of(in.scales[i / 2], i % 2, 4));
      fields[i] = {in.indexes[i], in.signs[i], in.high[i], scale};
    }
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    return with_signs(look_up<kGrid>([&](std::size_t i) { return own.index(i); }),
                      [&](std::size_t octet) { return own.signs[octet]; });
  }

  Scaling scaling(std::size_t group) const { return Scaling(odd_multiple(half_to_float(super), fields[group].scales)); }
};

// 2 bits a weight: entries of 8 magnitudes, and signs -----------------------------------------------------------------

struct IQ2_XXS : FromGrid<kSuperGroups, kIq2XxsGrid, XxsFields<4>, Half> {
  struct Stored {
    Half unit;
    std::array<XxsFields<4>, kGroups> groups;
  };

  void unpack(const Stored& in) {
    fields = in.groups;
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    return with_signs(look_up<kGrid>([&](std::size_t i) { return own.indexes[i]; }),
                      [&](std::size_t octet) { return own.signs(octet); });
  }

  Scaling scaling(std::size_t group) const {
    return Scaling(odd_multiple(half_to_float(super) / 8, fields[group].scale()));
  }
};

struct Iq2XsFields {
  Bytes<8> octets;      // 16 bits each: a 9-bit index, then seven signs
  std::uint8_t scales;  // 4 bits each
};

struct IQ2_XS : FromGrid<kSuperGroups, kIq2XsGrid, Iq2XsFields, Half> {
  struct Stored {
    Half unit;
    std::array<Bytes<8>, kGroups> octets;
    Bytes<kGroups> scales;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) fields[i] = {in.octets[i], in.scales[i]};
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto octets = std::bit_cast<std::array<std::uint16_t, 4>>(fields[group].octets);
    return with_signs(look_up<kGrid>([&](std::size_t i) { return octets[i] & 511U; }),
                      [&](std::size_t i) { return even_signs(octets[i] >> 9U); });
  }

  Scaling scaling(std::size_t group) const { return odd_multiples(half_to_float(super) / 8, fields[group].scales, 4); }
};

struct IQ2_S : FromGrid<kSuperGroups, kIq2SGrid, SFields<4>, Half> {
  struct Stored {
    Half unit;
    std::array<Bytes<4>, kGroups> indexes;
    std::array<Bytes<4>, kGroups> signs;
    Bytes<kGroups> high;
    Bytes<kGroups> scales;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) fields[i] = {in.indexes[i], in.signs[i], in.high[i], in.scales[i]};
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    return with_signs(look_up<kGrid>([&](std::size_t i) { return own.index(i); }),
                      [&](std::size_t octet) { return own.signs[octet]; });
  }

  Scaling scaling(std::size_t group) const { return odd_multiples(half_to_float(super) / 8, fields[group].scales, 4); }
};

// Under 2 bits a weight: entries of 8 values of -1, 0 or 1, moved up or down by an eighth -----------------------------

// The values count eighths.
template <typename Down>
Values nudged(Values values, Down down) {
  for (std::size_t octet = 0; octet < 4; ++octet) {
    const int step = down(octet) ? -1 : 1;
    for (std::size_t i = 8 * octet; i < 8 * octet + 8; ++i) values[i] = static_cast<std::int8_t>(values[i] + step);
  }
  return values;
}

struct Iq1SFields {
  Bytes<4> indexes;
  std::uint16_t rest;  // three more bits of each index, a 3-bit scale, and whether to move down
};

struct IQ1_S : FromGrid<kSuperGroups, kIq1Grid, Iq1SFields, Half> {
  struct Stored {
    Half unit;
    std::array<Bytes<4>, kGroups> indexes;
    std::array<std::uint16_t, kGroups> rest;
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) fields[i] = {in.indexes[i], in.rest[i]};
    super = in.unit;
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    return nudged(look_up<kGrid>([&](std::size_t i) { return own.indexes[i] | field_of(own.rest, i, 3) << 8; }),
                  [&](std::size_t /*octet*/) { return own.rest >> 15 != 0; });
  }

  Scaling scaling(std::size_t group) const {
    return Scaling(odd_multiple(half_to_float(super) / 8, field_of(fields[group].rest, 4, 3)));
  }
};

struct Iq1MFields {
  Bytes<4> indexes;
  Bytes<2> high;        // a nibble for each octet: three more bits of its index, and whether to move down
  std::uint8_t scales;  // 3 bits each
};

struct IQ1_M : FromGrid<kSuperGroups, kIq1Grid, Iq1MFields, Half> {
  struct Stored {
    std::array<Bytes<4>, kGroups> indexes;
    std::array<Bytes<2>, kGroups> high;
    std::array<std::uint16_t, kGroups / 2> scales;  // those of two groups, then a nibble of the unit
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < kGroups; ++i) {
      fields[i] = {in.indexes[i], in.high[i], static_cast<std::uint8_t>(field_of(in.scales[i / 2], i % 2, 6))};
    }
    super = 0;
    for (std::size_t i = 0; i < in.scales.size(); ++i) super |= static_cast<Half>(in.scales[i] >> 12 << (4 * i));
  }

  Values values(std::size_t group) const {
    const auto& own = fields[group];
    const auto high = [&](std::size_t octet) { return field_of(std::bit_cast<std::uint16_t>(own.high), octet, 4); };
    return nudged(look_up<kGrid>([&](std::size_t i) { return own.indexes[i] | (high(i) & 7) << 8; }),
                  [&](std::size_t octet) { return high(octet) >= 8; });
  }

  Scaling scaling(std::size_t group) const { return odd_multiples(half_to_float(super) / 8, fields[group].scales, 3); }
};

}  // namespace scoria::blocks
