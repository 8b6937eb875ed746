// Blocks of 32 codes with an f16 scale. The _0 types are centred on zero, and the _1 types add an f16 offset.
#pragma once

#include <bit>

#include "quant/block.hpp"
#include "quant/half.hpp"

namespace scoria::blocks {

// Byte i holds codes i and i + 16.
using Nibbles = Plane<4, 16>;

inline void read_five_bits(const Bytes<16>& low, const Bytes<4>& high, Bytes<kGroup>& codes) {
  std::array<std::uint64_t, 4> octets;
  for (std::size_t i = 0; i < octets.size(); ++i) octets[i] = kBitsAsBytes[high[i]] << 4;
  const auto fifths = std::bit_cast<Bytes<kGroup>>(octets);
  Nibbles::read(low, codes);
  for (std::size_t i = 0; i < kGroup; ++i) codes[i] |= fifths[i];
}

template <int Bits>
struct Centred : Coded<1, Bits, 1 << (Bits - 1), Half> {
  Scaling scaling(std::size_t group) const { return Scaling(half_to_float(this->fields[group])); }
};

struct ScaleAndOffset {
  Half scale;
  Half offset;
};

template <int Bits>
struct Offset : Coded<1, Bits, 0, ScaleAndOffset> {
  Scaling scaling(std::size_t group) const {
    return Scaling(half_to_float(this->fields[group].scale), -half_to_float(this->fields[group].offset));
  }
};

struct Q4_0 : Centred<4> {
  struct Stored {
    Half scale;
    Bytes<16> low;
  };

  void unpack(const Stored& in) {
    Nibbles::read(in.low, codes);
    fields = {in.scale};
  }
};

struct Q4_1 : Offset<4> {
  struct Stored {
    ScaleAndOffset factors;
    Bytes<16> low;
  };

  void unpack(const Stored& in) {
    Nibbles::read(in.low, codes);
    fields = {in.factors};
  }
};

struct Q5_0 : Centred<5> {
  struct Stored {
    Half scale;
    Bytes<4> high;
    Bytes<16> low;
  };

  void unpack(const Stored& in) {
    read_five_bits(in.low, in.high, codes);
    fields = {in.scale};
  }
};

struct Q5_1 : Offset<5> {
  struct Stored {
    ScaleAndOffset factors;
    Bytes<4> high;
    Bytes<16> low;
  };

  void unpack(const Stored& in) {
    read_five_bits(in.low, in.high, codes);
    fields = {in.factors};
  }
};

struct Q8_0 : Centred<8> {
  struct Stored {
    Half scale;
    Bytes<32> values;  // signed
  };

  void unpack(const Stored& in) {
    for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = in.values[i] ^ kZero;
    fields = {in.scale};
  }
};

}  // namespace scoria::blocks
