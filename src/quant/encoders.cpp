#include "quant/encoders.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "quant/k_quants.hpp"
#include "quant/legacy_quants.hpp"

namespace scoria::blocks {
namespace {

constexpr int kMaxSixBit = 63;
constexpr int kMaxInt8 = 127;

// A whole number, clamped. What is not a number, such as 0 / 0, becomes 0.
int to_integer(float value, int low, int high) {
  if (std::isnan(value)) return 0;
  return static_cast<int>(std::clamp(value, static_cast<float>(low), static_cast<float>(high)));
}

// The least f16 that is at least `value`, which is not negative. Rounding scales up keeps weights from being clipped.
Half half_at_least(float value) {
  const Half nearest = float_to_half(value);
  return half_to_float(nearest) < value ? static_cast<Half>(nearest + 1) : nearest;
}

// The smallest step at which codes reach every weight. It is negative if that is smaller, since there is one more code
// below zero than above.
float symmetric_step(std::span<const float> weights, int bits) {
  const auto [lowest, highest] = std::ranges::minmax(weights);
  const auto below = static_cast<float>(1 << (bits - 1));
  const float step = std::max(std::max(highest, -lowest) / below, std::min(highest, -lowest) / (below - 1));
  return highest > -lowest ? -step : step;
}

template <int Bits>
void choose_scales(std::span<const float> weights, Centred<Bits>& block) {
  const float step = symmetric_step(weights, Bits);
  block.fields[0] = static_cast<Half>(half_at_least(std::fabs(step)) | (step < 0 ? 0x8000U : 0U));
}

// Writes each of `values` as a 6-bit multiple of one f16, rounding up. Returns the f16.
Half to_six_bits(const std::array<float, kSuperGroups>& values, std::array<int, kSuperGroups>& multiples) {
  const Half unit = half_at_least(std::ranges::max(values) / kMaxSixBit);
  for (std::size_t i = 0; i < kSuperGroups; ++i) {
    multiples[i] = to_integer(std::ceil(values[i] / half_to_float(unit)), 0, kMaxSixBit);
  }
  return unit;
}

template <int Bits>
void choose_scales(std::span<const float> weights, WithMinimum<Bits>& block) {
  std::array<float, kSuperGroups> offsets{};
  std::array<int, kSuperGroups> minimums{};
  for (std::size_t i = 0; i < kSuperGroups; ++i) {
    offsets[i] = std::max(0.0F, -std::ranges::min(weights.subspan(i * kGroup, kGroup)));
  }
  block.super.minimum = to_six_bits(offsets, minimums);

  std::array<float, kSuperGroups> steps{};
  std::array<int, kSuperGroups> scales{};
  for (std::size_t i = 0; i < kSuperGroups; ++i) {
    const float offset = times(block.super.minimum, minimums[i]);
    const float range = std::max(0.0F, std::ranges::max(weights.subspan(i * kGroup, kGroup)) + offset);
    steps[i] = range / static_cast<float>((1 << Bits) - 1);
  }
  block.super.scale = to_six_bits(steps, scales);
  for (std::size_t i = 0; i < kSuperGroups; ++i) {
    block.fields[i] = static_cast<std::uint16_t>(scales[i] | minimums[i] << 8);
  }
}

void choose_scales(std::span<const float> weights, Q6_K& block) {
  std::array<float, 2 * kSuperGroups> steps{};
  float largest = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = symmetric_step(weights.subspan(i * kHalfGroup, kHalfGroup), Q6_K::kCodeBits);
    largest = std::max(largest, std::fabs(steps[i]));
  }
  const Half unit = half_at_least(largest / kMaxInt8);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const int size = to_integer(std::ceil(std::fabs(steps[i]) / half_to_float(unit)), 0, kMaxInt8);
    block.fields[i / 2][i % 2] = static_cast<std::int8_t>(steps[i] < 0 ? -size : size);
  }
  block.super = unit;
}

template <typename Block>
void choose_codes(std::span<const float> weights, Block& block) {
  constexpr int kHighest = (1 << Block::kCodeBits) - 1 - Block::kZero;
  for (std::size_t half = 0; half < 2 * Block::kGroups; ++half) {
    const Scaling scaling = block.scaling(half / 2);
    for (std::size_t i = half * kHalfGroup; i < (half + 1) * kHalfGroup; ++i) {
      const float steps = std::rint((weights[i] + scaling.minimum[half % 2]) / scaling.scale[half % 2]);
      block.codes[i] = static_cast<std::uint8_t>(to_integer(steps, -Block::kZero, kHighest) + Block::kZero);
    }
  }
}

// write(block, stored) undoes the type's unpack(). `stored` starts as zeros.
template <typename Block, typename Write>
void encode(std::span<const float> weights, std::byte* bytes, Write write) {
  constexpr std::size_t kWeights = Block::kGroups * kGroup;
  for (std::size_t first = 0; first < weights.size(); first += kWeights, bytes += sizeof(typename Block::Stored)) {
    Block block{};
    choose_scales(weights.subspan(first, kWeights), block);
    choose_codes(weights.subspan(first, kWeights), block);
    typename Block::Stored stored{};
    write(block, stored);
    store_bytes(stored, bytes);
  }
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
