#include "quant/encoders.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>

#include "base/bytes.hpp"
#include "quant/half.hpp"
#include "quant/k_quants.hpp"
#include "quant/legacy_quants.hpp"
#include "quant/scale_search.hpp"

namespace scoria::blocks {
namespace {

constexpr std::size_t kTileWeights = kTileGroups * kGroup;
constexpr int kMaxSixBit = 63;
constexpr int kMaxInt8 = 127;

static_assert(kTileGroups == kSuperGroups && kLongestGroup == kGroup);

// The blocks that hold kTileWeights weights.
template <typename Block>
using TileOf = std::array<Block, kTileGroups / Block::kGroups>;

// Other programs' kernels may negate a Q8_0 code, so none is -128.
template <typename Block>
constexpr Levels kLevels{std::max(-Block::kZero, -kMaxInt8), (1 << Block::kCodeBits) - 1 - Block::kZero};

// A minimum may lie beyond the lowest weight. Adding 0 removes a sign of zero, on which processors may differ.
Half to_half(float value) {
  return float_to_half(std::clamp(value, -kLargestHalf, kLargestHalf) + 0.0F);
}

// The least f16 of which `multiple` reach `value`, which is not negative.
Half unit_for(float value, int multiple) {
  const float exact = value / static_cast<float>(multiple);
  const Half nearest = to_half(exact);
  return half_to_float(nearest) < exact ? static_cast<Half>(nearest + 1) : nearest;
}

// For blocks whose groups have one scaling each, once those are stored.
template <typename Block>
void choose_codes(const Tile& tile, TileOf<Block>& blocks) {
  Ladders stored;
  for (std::size_t group = 0; group < kTileGroups; ++group) {
    const Scaling scaling = blocks[group / Block::kGroups].scaling(group % Block::kGroups);
    stored.step[group] = scaling.scale[0];
    stored.minimum[group] = scaling.minimum[0];
  }
  Bytes<kTileWeights> codes;
  round_to_codes(tile, kLevels<Block>, stored, Block::kZero, codes.data());
  const std::uint8_t* next = codes.data();
  for (Block& block : blocks) {
    std::copy_n(next, block.codes.size(), block.codes.begin());
    next += block.codes.size();
  }
}

template <typename Block>
  requires std::derived_from<Block, Centred<Block::kCodeBits>>
void choose(std::span<const float> weights, TileOf<Block>& blocks) {
  const Tile tile(weights, kGroup);
  const Ladders best = fit_centred(tile, kLevels<Block>);
  for (std::size_t group = 0; group < kTileGroups; ++group) blocks[group].fields[0] = to_half(best.step[group]);
  choose_codes<Block>(tile, blocks);
}

template <typename Block>
  requires std::derived_from<Block, Offset<Block::kCodeBits>>
void choose(std::span<const float> weights, TileOf<Block>& blocks) {
  const Tile tile(weights, kGroup);
  const Ladders best = fit_with_minimum(tile, kLevels<Block>);
  for (std::size_t group = 0; group < kTileGroups; ++group) {
    blocks[group].fields[0] = {to_half(best.step[group]), to_half(-best.minimum[group])};
  }
  choose_codes<Block>(tile, blocks);
}

template <typename Block>
  requires std::derived_from<Block, WithMinimum<Block::kCodeBits>>
void choose(std::span<const float> weights, TileOf<Block>& blocks) {
  const Tile tile(weights, kGroup);
  const Ladders best = fit_with_minimum(tile, kLevels<Block>);
  Block& block = blocks.front();
  block.super = {unit_for(std::ranges::max(best.step), kMaxSixBit),
                 unit_for(std::ranges::max(best.minimum), kMaxSixBit)};
  const Ladders multiples = fit_multiples_near(tile, kLevels<Block>, best, half_to_float(block.super.scale),
                                               half_to_float(block.super.minimum), kMaxSixBit);
  for (std::size_t group = 0; group < kTileGroups; ++group) {
    const auto minimum = static_cast<int>(multiples.minimum[group]);
    block.fields[group] = static_cast<std::uint16_t>(static_cast<int>(multiples.step[group]) | minimum << 8);
  }
  choose_codes<Block>(tile, blocks);
}

// Its groups are half as long, so it takes two tiles.
template <std::same_as<Q6_K> Block>
void choose(std::span<const float> weights, TileOf<Block>& blocks) {
  constexpr std::size_t kHalf = kTileWeights / 2;
  constexpr int kSpareMultiples = 6;  // so that the largest group can try longer steps too
  constexpr Levels kSix = kLevels<Block>;
  const std::array tiles{Tile(weights.first(kHalf), kHalfGroup), Tile(weights.subspan(kHalf), kHalfGroup)};
  float largest = 0;
  for (const Tile& tile : tiles) {
    for (const float peak : tile.peak) largest = std::max(largest, std::fabs(peak));
  }
  const Half unit = unit_for(largest, -kSix.low * (kMaxInt8 - kSpareMultiples));
  Block& block = blocks.front();
  block.super = unit;
  for (std::size_t half = 0; half < tiles.size(); ++half) {
    const PerGroup multiples = fit_centred_multiples(tiles[half], kSix, half_to_float(unit), kMaxInt8);
    Ladders stored;
    for (std::size_t i = 0; i < kTileGroups; ++i) {
      block.fields[(half * kTileGroups + i) / 2][i % 2] = static_cast<std::int8_t>(multiples[i]);
      stored.step[i] = half_to_float(unit) * multiples[i];
    }
    round_to_codes(tiles[half], kSix, stored, Block::kZero, &block.codes[half * kHalf]);
  }
}

// write(block, stored) undoes the type's unpack(). `stored` starts as zeros.
template <typename Block, typename Write>
void encode(std::span<const float> weights, std::byte* bytes, Write write) {
  for (std::size_t first = 0; first < weights.size(); first += kTileWeights) {
    const std::span<const float> some = weights.subspan(first, std::min(kTileWeights, weights.size() - first));
    TileOf<Block> blocks;
    choose<Block>(some, blocks);
    for (const Block& block : std::span(blocks).first(some.size() / (Block::kGroups * kGroup))) {
      typename Block::Stored stored{};
      write(block, stored);
      store_bytes(stored, bytes);
      bytes += sizeof stored;
    }
  }
}

// Undoes read_five_bits().
void write_five_bits(const Bytes<kGroup>& codes, Bytes<16>& low, Bytes<4>& high) {
  Nibbles::write(codes, low);
  Plane<1, 1, 4>::write(codes, high);
}

// Undoes WithMinimum::read_multiples().
Bytes<12> write_multiples(const std::array<std::uint16_t, kSuperGroups>& pairs) {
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

void encode_q4_0(std::span<const float> weights, std::byte* bytes) {
  encode<Q4_0>(weights, bytes, [](const Q4_0& block, Q4_0::Stored& out) {
    out.scale = block.fields[0];
    Nibbles::write(block.codes, out.low);
  });
}

void encode_q5_0(std::span<const float> weights, std::byte* bytes) {
  encode<Q5_0>(weights, bytes, [](const Q5_0& block, Q5_0::Stored& out) {
    out.scale = block.fields[0];
    write_five_bits(block.codes, out.low, out.high);
  });
}

void encode_q5_1(std::span<const float> weights, std::byte* bytes) {
  encode<Q5_1>(weights, bytes, [](const Q5_1& block, Q5_1::Stored& out) {
    out.factors = block.fields[0];
    write_five_bits(block.codes, out.low, out.high);
  });
}

void encode_q8_0(std::span<const float> weights, std::byte* bytes) {
  encode<Q8_0>(weights, bytes, [](const Q8_0& block, Q8_0::Stored& out) {
    out.scale = block.fields[0];
    for (std::size_t i = 0; i < kGroup; ++i) out.values[i] = block.codes[i] ^ Q8_0::kZero;
  });
}

void encode_q4_k(std::span<const float> weights, std::byte* bytes) {
  encode<Q4_K>(weights, bytes, [](const Q4_K& block, Q4_K::Stored& out) {
    out.units = block.super;
    out.multiples = write_multiples(block.fields);
    Q4_K::Low::write(block.codes, out.low);
  });
}

void encode_q5_k(std::span<const float> weights, std::byte* bytes) {
  encode<Q5_K>(weights, bytes, [](const Q5_K& block, Q5_K::Stored& out) {
    out.units = block.super;
    out.multiples = write_multiples(block.fields);
    Q5_K::Low::write(block.codes, out.low);
    Q5_K::High::write(block.codes, out.high);
  });
}

void encode_q6_k(std::span<const float> weights, std::byte* bytes) {
  encode<Q6_K>(weights, bytes, [](const Q6_K& block, Q6_K::Stored& out) {
    out.unit = static_cast<Half>(block.super);
    out.scales = block.fields;
    Q6_K::Low::write(block.codes, out.low);
    Q6_K::High::write(block.codes, out.high);
  });
}

}  // namespace scoria::blocks
