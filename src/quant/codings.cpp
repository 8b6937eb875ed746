#include "quant/codings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "quant/half.hpp"

namespace scoria {
namespace {

constexpr std::size_t kGroup = kGroupWeights;
constexpr std::size_t kGroups = kSuperGroups;
constexpr std::size_t kHalfGroup = kGroup / 2;
constexpr int kMaxSixBit = 63;
constexpr int kMaxInt8 = 127;

// weight = step * (code - zero) - offset. For every type the product is exact in f32, so fusing it changes no bit.
struct Grid {
  float step = 0;
  int zero = 0;
  float offset = 0;
};

int zero_code(int bits) {
  return 1 << (bits - 1);
}

float low_half(std::uint32_t pair) {
  return half_to_float(static_cast<std::uint16_t>(pair));
}

// Calls visit(first, count, grid) for each run of weights that share a grid.
template <typename Visit>
void for_each_grid(Coding coding, int bits, const UnpackedBlock& block, Visit visit) {
  if (coding == Coding::scale) {
    visit(0, kGroup, Grid{half_to_float(block.scales[0]), zero_code(bits)});
    return;
  }
  const float d = low_half(block.super);
  const float e = low_half(block.super >> 16);
  for (std::size_t group = 0; group < kGroups; ++group) {
    const std::size_t first = group * kGroup;
    const auto low = static_cast<std::uint8_t>(block.scales[group]);
    const auto high = static_cast<std::uint8_t>(block.scales[group] >> 8);
    if (coding == Coding::scale_min) {
      visit(first, kGroup, Grid{d * static_cast<float>(low), 0, e * static_cast<float>(high)});
    } else {
      const auto grid = [&](std::uint8_t scale) {
        return Grid{d * static_cast<float>(static_cast<std::int8_t>(scale)), zero_code(bits)};
      };
      visit(first, kHalfGroup, grid(low));
      visit(first + kHalfGroup, kHalfGroup, grid(high));
    }
  }
}

// A whole number, clamped. What is not a number, such as 0 / 0, becomes 0.
int to_integer(float value, int low, int high) {
  if (std::isnan(value)) return 0;
  return static_cast<int>(std::clamp(value, static_cast<float>(low), static_cast<float>(high)));
}

// The least f16 that is at least `value`, which is not negative. Rounding scales up keeps weights from being clipped.
std::uint16_t half_at_least(float value) {
  const std::uint16_t nearest = float_to_half(value);
  return half_to_float(nearest) < value ? static_cast<std::uint16_t>(nearest + 1) : nearest;
}

// The smallest step at which codes reach every weight. It is negative if that is smaller, since there is one more code
// below zero than above.
float symmetric_step(std::span<const float> weights, int bits) {
  const auto [lowest, highest] = std::ranges::minmax(weights);
  const auto below = static_cast<float>(zero_code(bits));
  const float step = std::max(std::max(highest, -lowest) / below, std::min(highest, -lowest) / (below - 1));
  return highest > -lowest ? -step : step;
}

void choose_scale(int bits, std::span<const float> weights, UnpackedBlock& block) {
  const float step = symmetric_step(weights, bits);
  block.scales[0] = static_cast<std::uint16_t>(half_at_least(std::fabs(step)) | (step < 0 ? 0x8000U : 0U));
}

// Writes each of `values` as a 6-bit multiple of one f16, rounding up. Returns the f16.
std::uint16_t to_six_bits(const std::array<float, kGroups>& values, std::array<int, kGroups>& multiples) {
  const std::uint16_t unit = half_at_least(std::ranges::max(values) / kMaxSixBit);
  for (std::size_t i = 0; i < kGroups; ++i) {
    multiples[i] = to_integer(std::ceil(values[i] / half_to_float(unit)), 0, kMaxSixBit);
  }
  return unit;
}

void choose_scale_min(int bits, std::span<const float> weights, UnpackedBlock& block) {
  std::array<float, kGroups> offsets{};
  std::array<int, kGroups> minimums{};
  for (std::size_t i = 0; i < kGroups; ++i) {
    offsets[i] = std::max(0.0F, -std::ranges::min(weights.subspan(i * kGroup, kGroup)));
  }
  const std::uint16_t e = to_six_bits(offsets, minimums);

  std::array<float, kGroups> steps{};
  std::array<int, kGroups> scales{};
  for (std::size_t i = 0; i < kGroups; ++i) {
    const float offset = half_to_float(e) * static_cast<float>(minimums[i]);
    const float range = std::max(0.0F, std::ranges::max(weights.subspan(i * kGroup, kGroup)) + offset);
    steps[i] = range / static_cast<float>((1 << bits) - 1);
  }
  block.super = to_six_bits(steps, scales) | std::uint32_t{e} << 16;
  for (std::size_t i = 0; i < kGroups; ++i) block.scales[i] = static_cast<std::uint16_t>(scales[i] | minimums[i] << 8);
}

void choose_scale_16(int bits, std::span<const float> weights, UnpackedBlock& block) {
  std::array<float, 2 * kGroups> steps{};
  float largest = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = symmetric_step(weights.subspan(i * kHalfGroup, kHalfGroup), bits);
    largest = std::max(largest, std::fabs(steps[i]));
  }
  block.super = half_at_least(largest / kMaxInt8);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const int size = to_integer(std::ceil(std::fabs(steps[i]) / low_half(block.super)), 0, kMaxInt8);
    const auto scale = static_cast<std::uint8_t>(steps[i] < 0 ? -size : size);
    block.scales[i / 2] |= static_cast<std::uint16_t>(scale << (i % 2 * 8));
  }
}

}  // namespace

void dequantize_block(Coding coding, int bits, const UnpackedBlock& block, std::span<float> weights) {
  for_each_grid(coding, bits, block, [&](std::size_t first, std::size_t count, Grid grid) {
    const std::uint8_t* __restrict codes = &block.codes[first];
    float* __restrict out = &weights[first];
    for (std::size_t i = 0; i < count; ++i) out[i] = grid.step * static_cast<float>(codes[i] - grid.zero) - grid.offset;
  });
}

UnpackedBlock quantize_block(Coding coding, int bits, std::span<const float> weights) {
  UnpackedBlock block{};
  if (coding == Coding::scale) choose_scale(bits, weights, block);
  if (coding == Coding::scale_min) choose_scale_min(bits, weights, block);
  if (coding == Coding::scale_16) choose_scale_16(bits, weights, block);
  for_each_grid(coding, bits, block, [&](std::size_t first, std::size_t count, Grid grid) {
    for (std::size_t i = first; i < first + count; ++i) {
      const float steps = std::rint((weights[i] + grid.offset) / grid.step);
      block.codes[i] =
          static_cast<std::uint8_t>(to_integer(steps, -grid.zero, (1 << bits) - 1 - grid.zero) + grid.zero);
    }
  });
  return block;
}

}  // namespace scoria
