// What the CPU decoder of a quantized type is written with. It is a struct that derives from Coded or FromGrid, and has
//
//   Stored             a block as files hold it
//   unpack(stored)     sorts its bits into `codes`, `fields` and `super`, and rounds nothing
//   scaling(group)     weight = scale * value - minimum
//   values(group)      only for FromGrid; otherwise a value is its code less kZero
//
// block_codec.hpp makes a table row of that. GLSL twin: backends/vulkan/shaders/include/decoders.glsl.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "quant/packing.hpp"
#include "quant/weight_type.hpp"

namespace scoria::blocks {

inline constexpr std::size_t kGroup = kGroupWeights;
inline constexpr std::size_t kHalfGroup = kGroup / 2;

template <std::size_t N>
using Bytes = std::array<std::uint8_t, N>;
using Half = std::uint16_t;  // the bits of an f16
using Values = std::array<std::int8_t, kGroup>;

struct Nothing {};

// For each half of a group.
struct Scaling {
  explicit Scaling(float common_scale, float common_minimum = 0)
      : scale{common_scale, common_scale}, minimum{common_minimum, common_minimum} {}
  explicit Scaling(std::array<float, 2> scales, std::array<float, 2> minimums = {})
      : scale(scales), minimum(minimums) {}

  std::array<float, 2> scale;
  std::array<float, 2> minimum;
};

// The device gets `fields` and `super` byte for byte, so their types must have no padding.
template <std::size_t Groups, typename Fields, typename Super>
struct Unpacked {
  static constexpr std::size_t kGroups = Groups;

  std::array<Fields, Groups> fields;
  Super super;
};

// A type with a code for each weight. It may have a minimum only if Zero is 0.
template <std::size_t Groups, int Bits, int Zero, typename Fields, typename Super = Nothing>
struct Coded : Unpacked<Groups, Fields, Super> {
  static constexpr int kCodeBits = Bits;
  static constexpr int kZero = Zero;
  static constexpr Grid kGrid{};

  Bytes<Groups * kGroup> codes;  // unsigned, in column order
};

// A type whose fields choose runs of values from a grid.
template <std::size_t Groups, const Grid& TheGrid, typename Fields, typename Super = Nothing>
struct FromGrid : Unpacked<Groups, Fields, Super> {
  static constexpr int kCodeBits = 0;
  static constexpr int kZero = 128;
  static constexpr Grid kGrid = TheGrid;
};

// A bit field of every code. Each run of kRun bytes holds the field for 8 / kBits runs of codes, the first run in the
// lowest bits. The field is bits kShift and up of a code; the field at 0 must be read first.
template <unsigned kBits, std::size_t kRun, unsigned kShift = 0>
struct Plane {
  static constexpr unsigned kMask = (1U << kBits) - 1;
  static constexpr std::size_t kFields = 8 / kBits;

  template <std::size_t N>
  static void read(const Bytes<N>& bytes, Bytes<N * kFields>& codes) {
    for (std::size_t run = 0; run < N; run += kRun) {
#pragma GCC unroll 8  // vector shifts need constant counts
      for (std::size_t field = 0; field < kFields; ++field) {
        std::uint8_t* out = &codes[run * kFields + field * kRun];
        for (std::size_t i = 0; i < kRun; ++i) {
          const auto bits = static_cast<std::uint8_t>((bytes[run + i] >> (field * kBits) & kMask) << kShift);
          out[i] = kShift == 0 ? bits : out[i] | bits;
        }
      }
    }
  }

  // `bytes` starts as zeros.
  template <std::size_t N>
  static void write(const Bytes<N * kFields>& codes, Bytes<N>& bytes) {
    for (std::size_t run = 0; run < N; run += kRun) {
      for (std::size_t field = 0; field < kFields; ++field) {
        const std::uint8_t* in = &codes[run * kFields + field * kRun];
        for (std::size_t i = 0; i < kRun; ++i) {
          bytes[run + i] |= static_cast<std::uint8_t>((in[i] >> kShift & kMask) << (field * kBits));
        }
      }
    }
  }
};

// The `index`-th field of `width` bits, counting from the lowest.
constexpr unsigned field_of(unsigned bits, std::size_t index, unsigned width) {
  return bits >> (index * width) & ((1U << width) - 1);
}

// Bit i of the index as byte i.
inline constexpr auto kBitsAsBytes = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (std::size_t i = 0; i < 8; ++i) table[bits] |= std::uint64_t{field_of(bits, i, 1)} << (8 * i);
  }
  return table;
}();

}  // namespace scoria::blocks
