#include "quant/block_layouts.hpp"

#include <array>
#include <cstdint>

#include "base/bytes.hpp"

namespace scoria::layout {
namespace {

// Each unpack starts by copying the block into one of these. The copy cannot alias the output, so loops vectorize.
template <std::size_t N>
using Bytes = std::array<std::uint8_t, N>;
using Scales = decltype(UnpackedBlock::scales);

struct Q8Block {
  std::uint16_t d;
  Bytes<32> codes;  // signed
};

struct Q4Block {
  std::uint16_t d;
  Bytes<16> low;
};

struct Q4KBlock {
  std::uint32_t super;
  Bytes<12> scales;
  Bytes<128> low;
};

struct Q5KBlock {
  std::uint32_t super;
  Bytes<12> scales;
  Bytes<32> high;
  Bytes<128> low;
};

struct Q6KBlock {
  Bytes<128> low;
  Bytes<64> high;
  Scales scales;
  std::uint16_t d;
};

// A bit field of every code. Each run of kRun bytes holds the field for 8 / kBits runs of codes, the first run in the
// lowest bits. The field is bits kShift and up of a code; the field at 0 must be read first.
template <unsigned kBits, std::size_t kRun, unsigned kShift = 0>
struct Plane {
  static constexpr unsigned kMask = (1U << kBits) - 1;
  static constexpr std::size_t kFields = 8 / kBits;

  template <std::size_t N>
  static void read(const Bytes<N>& bytes, UnpackedBlock& out) {
    for (std::size_t run = 0; run < N; run += kRun) {
#pragma GCC unroll 8  // vector shifts need constant counts
      for (std::size_t field = 0; field < kFields; ++field) {
        std::uint8_t* codes = &out.codes[run * kFields + field * kRun];
        for (std::size_t i = 0; i < kRun; ++i) {
          const auto bits = static_cast<std::uint8_t>((bytes[run + i] >> (field * kBits) & kMask) << kShift);
          codes[i] = kShift == 0 ? bits : codes[i] | bits;
        }
      }
    }
  }

  // `bytes` starts as zeros.
  template <std::size_t N>
  static void write(const UnpackedBlock& in, Bytes<N>& bytes) {
    for (std::size_t run = 0; run < N; run += kRun) {
      for (std::size_t field = 0; field < kFields; ++field) {
        const std::uint8_t* codes = &in.codes[run * kFields + field * kRun];
        for (std::size_t i = 0; i < kRun; ++i) {
          bytes[run + i] |= static_cast<std::uint8_t>((codes[i] >> kShift & kMask) << (field * kBits));
        }
      }
    }
  }
};

using Q4Low = Plane<4, 16>;
using Q4KLow = Plane<4, 32>;
using Q5KHigh = Plane<1, 32, 4>;
using Q6KLow = Plane<4, 64>;
using Q6KHigh = Plane<2, 32, 4>;

// Eight pairs of 6-bit numbers in 12 bytes. Bytes 0-3 hold the scales of groups 0-3 and bytes 4-7 their minimums.
// Groups 4-7 have their low nibbles in bytes 8-11, and their top two bits at the top of the first eight bytes.
Scales read_scales_and_minimums(const Bytes<12>& bytes) {
  Scales pairs{};
  for (std::size_t i = 0; i < 4; ++i) {
    const unsigned first = bytes[i] | bytes[i + 4] << 8U;
    const unsigned nibbles = (bytes[i + 8] | bytes[i + 8] << 4U) & 0x0F0FU;
    pairs[i] = static_cast<std::uint16_t>(first & 0x3F3FU);
    pairs[i + 4] = static_cast<std::uint16_t>(nibbles | (first >> 2 & 0x3030U));
  }
  return pairs;
}

Bytes<12> write_scales_and_minimums(const Scales& pairs) {
  Bytes<12> bytes{};
  for (std::size_t i = 0; i < 4; ++i) {
    const unsigned first = pairs[i] | (pairs[i + 4] & 0x3030U) << 2;
    bytes[i] = static_cast<std::uint8_t>(first);
    bytes[i + 4] = static_cast<std::uint8_t>(first >> 8);
    bytes[i + 8] = static_cast<std::uint8_t>((pairs[i + 4] & 0x0FU) | (pairs[i + 4] >> 4 & 0xF0U));
  }
  return bytes;
}

}  // namespace

void unpack_q8_0(const std::byte* block, UnpackedBlock& out) {
  const auto stored = load_bytes<Q8Block>(block);
  for (std::size_t i = 0; i < stored.codes.size(); ++i) out.codes[i] = stored.codes[i] ^ 0x80U;
  out.scales[0] = stored.d;
  out.super = 0;
}

void pack_q8_0(const UnpackedBlock& in, std::byte* block) {
  Q8Block stored{.d = in.scales[0]};
  for (std::size_t i = 0; i < stored.codes.size(); ++i) stored.codes[i] = in.codes[i] ^ 0x80U;
  store_bytes(stored, block);
}

void unpack_q4_0(const std::byte* block, UnpackedBlock& out) {
  const auto stored = load_bytes<Q4Block>(block);
  Q4Low::read(stored.low, out);
  out.scales[0] = stored.d;
  out.super = 0;
}

void pack_q4_0(const UnpackedBlock& in, std::byte* block) {
  Q4Block stored{.d = in.scales[0]};
  Q4Low::write(in, stored.low);
  store_bytes(stored, block);
}

void unpack_q4_k(const std::byte* block, UnpackedBlock& out) {
  const auto stored = load_bytes<Q4KBlock>(block);
  Q4KLow::read(stored.low, out);
  out.scales = read_scales_and_minimums(stored.scales);
  out.super = stored.super;
}

void pack_q4_k(const UnpackedBlock& in, std::byte* block) {
  Q4KBlock stored{.super = in.super, .scales = write_scales_and_minimums(in.scales)};
  Q4KLow::write(in, stored.low);
  store_bytes(stored, block);
}

void unpack_q5_k(const std::byte* block, UnpackedBlock& out) {
  const auto stored = load_bytes<Q5KBlock>(block);
  Q4KLow::read(stored.low, out);
  Q5KHigh::read(stored.high, out);
  out.scales = read_scales_and_minimums(stored.scales);
  out.super = stored.super;
}

void pack_q5_k(const UnpackedBlock& in, std::byte* block) {
  Q5KBlock stored{.super = in.super, .scales = write_scales_and_minimums(in.scales)};
  Q4KLow::write(in, stored.low);
  Q5KHigh::write(in, stored.high);
  store_bytes(stored, block);
}

void unpack_q6_k(const std::byte* block, UnpackedBlock& out) {
  const auto stored = load_bytes<Q6KBlock>(block);
  Q6KLow::read(stored.low, out);
  Q6KHigh::read(stored.high, out);
  out.scales = stored.scales;
  out.super = stored.d;
}

void pack_q6_k(const UnpackedBlock& in, std::byte* block) {
  Q6KBlock stored{.scales = in.scales, .d = static_cast<std::uint16_t>(in.super)};
  Q6KLow::write(in, stored.low);
  Q6KHigh::write(in, stored.high);
  store_bytes(stored, block);
}

}  // namespace scoria::layout
