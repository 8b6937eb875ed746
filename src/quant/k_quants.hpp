// Blocks of 256 codes. Scales and minimums are small multiples of units that the block shares.
#pragma once

#include <bit>

#include "quant/block.hpp"
#include "quant/half.hpp"

namespace scoria::blocks {

struct Units {
  Half scale;
  Half minimum;
};

inline float times(Half unit, int multiple) {
  return half_to_float(unit) * static_cast<float>(multiple);
}

// Each half of a group has a byte: its scale in the low nibble, and its minimum in the high one.
struct Q2_K : Coded<kSuperGroups, 2, 0, Bytes<2>, Units> {
  struct Stored {
    std::array<Bytes<2>, kGroups> multiples;
    Bytes<64> low;
    Units units;
  };

  void unpack(const Stored& in) {
    Plane<2, 32>::read(in.low, codes);
    fields = in.multiples;
    super = in.units;
  }

  Scaling scaling(std::size_t group) const {
    const auto [first, second] = fields[group];
    return Scaling({times(super.scale, first & 15), times(super.scale, second & 15)},
                   {times(super.minimum, first >> 4), times(super.minimum, second >> 4)});
  }
};

using SignedScales = std::array<std::int8_t, 2>;

// Each half of a group has a signed scale.
template <int Bits, typename Unit>
struct ScaledByHalves : Coded<kSuperGroups, Bits, 1 << (Bits - 1), SignedScales, Unit> {
  Scaling scaling(std::size_t group) const {
    const auto unit = static_cast<Half>(this->super);
    return Scaling({times(unit, this->fields[group][0]), times(unit, this->fields[group][1])});
  }
};

struct Q3_K : ScaledByHalves<3, Half> {
  struct Stored {
    Bytes<32> high;
    Bytes<64> low;
    Bytes<8> scales_low;
    Bytes<4> scales_high;
    Half unit;
  };

  void unpack(const Stored& in) {
    Plane<2, 32>::read(in.low, codes);
    Plane<1, 32, 2>::read(in.high, codes);
    Bytes<2 * kGroups> scales;
    Plane<4, 8>::read(in.scales_low, scales);
    Plane<2, 4, 4>::read(in.scales_high, scales);
    for (std::uint8_t& scale : scales) scale -= 32;
    fields = std::bit_cast<decltype(fields)>(scales);
    super = in.unit;
  }
};

// The unit takes a whole word, which saves kernels a shift.
struct Q6_K : ScaledByHalves<6, std::uint32_t> {
  using Low = Plane<4, 64>;
  using High = Plane<2, 32, 4>;

  struct Stored {
    Bytes<128> low;
    Bytes<64> high;
    std::array<SignedScales, kGroups> scales;
    Half unit;
  };

  void unpack(const Stored& in) {
    Low::read(in.low, codes);
    High::read(in.high, codes);
    fields = in.scales;
    super = in.unit;
  }
};

// Each group has a 6-bit scale, in the low byte of its field, and a 6-bit minimum in the high byte.
template <int Bits>
struct WithMinimum : Coded<kSuperGroups, Bits, 0, std::uint16_t, Units> {
  using Low = Plane<4, 32>;

  // Bytes 0-3 hold the scales of groups 0-3 and bytes 4-7 their minimums. Groups 4-7 have their low nibbles in bytes
  // 8-11, and their top two bits at the top of the first eight bytes.
  void read_multiples(const Bytes<12>& bytes) {
    for (std::size_t i = 0; i < 4; ++i) {
      const unsigned first = bytes[i] | bytes[i + 4] << 8U;
      const unsigned nibbles = (bytes[i + 8] | bytes[i + 8] << 4U) & 0x0F0FU;
      this->fields[i] = static_cast<std::uint16_t>(first & 0x3F3FU);
      this->fields[i + 4] = static_cast<std::uint16_t>(nibbles | (first >> 2 & 0x3030U));
    }
  }

  Scaling scaling(std::size_t group) const {
    const int multiples = this->fields[group];
    return Scaling(times(this->super.scale, multiples & 255), times(this->super.minimum, multiples >> 8));
  }
};

struct Q4_K : WithMinimum<4> {
  struct Stored {
    Units units;
    Bytes<12> multiples;
    Bytes<128> low;
  };

  void unpack(const Stored& in) {
    Low::read(in.low, codes);
    read_multiples(in.multiples);
    super = in.units;
  }
};

struct Q5_K : WithMinimum<5> {
  using High = Plane<1, 32, 4>;

  struct Stored {
    Units units;
    Bytes<12> multiples;
    Bytes<32> high;
    Bytes<128> low;
  };

  void unpack(const Stored& in) {
    Low::read(in.low, codes);
    High::read(in.high, codes);
    read_multiples(in.multiples);
    super = in.units;
  }
};

struct Q8_K : Coded<kSuperGroups, 8, 128, Nothing, float> {
  struct Stored {
    float scale;
    Bytes<256> values;                  // signed
    std::array<std::int16_t, 16> sums;  // of each 16 values; decoding does not need them
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = in.values[i] ^ kZero;
    super = in.scale;
  }

  Scaling scaling(std::size_t /*group*/) const { return Scaling(super); }
};

}  // namespace scoria::blocks
