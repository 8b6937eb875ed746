#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "quant/weight_type.hpp"

namespace scoria {
namespace {

constexpr std::size_t kBlock = 256;

// Blocks of all sizes that an f16 scale can and cannot reach, with zeros of both signs, repeats and outliers.
std::vector<float> awkward_weights() {
  std::minstd_rand random(1);
  std::vector<float> weights(120 * kBlock);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const std::size_t block = i / kBlock;
    float weight = std::normal_distribution<float>()(random);
    if (block % 5 == 1) weight = std::round(weight / 4);
    if (block % 5 == 2) weight = i % 97 == 0 ? 300 * weight : weight;
    if (block % 5 == 3) weight = std::copysign(weight, block % 2 == 0 ? 1.0F : -1.0F);
    if (block % 5 == 4) weight = i / 32 % 2 == 0 ? 0 * weight : 1;
    weights[i] = std::clamp(std::ldexp(weight, 14 - static_cast<int>(block * block / 90)), -65504.0F, 65504.0F);
  }
  return weights;
}

std::vector<std::byte> encoded(const WeightType& type, std::span<const float> weights) {
  std::vector<std::byte> bytes(type.bytes(std::ssize(weights)));
  type.encode(weights, bytes.data());
  return bytes;
}

TEST(Encoders, GiveTheSameBytesWithEveryInstructionSet) {
  const std::vector<float> weights = awkward_weights();
  const std::int64_t targets = hwy::SupportedTargets();
  for (const WeightType& type : weight_types()) {
    if (!type.quantized() || type.encode == nullptr) continue;
    const std::vector<std::byte> expected = encoded(type, weights);
    for (std::int64_t rest = targets; rest != 0; rest &= rest - 1) {
      hwy::SetSupportedTargetsForTest(rest);
      EXPECT_TRUE(encoded(type, weights) == expected) << type.name << " with " << hwy::TargetName(rest & -rest);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST(Encoders, ABlockDoesNotDependOnItsNeighbours) {
  const std::vector<float> weights = awkward_weights();
  for (const WeightType& type : weight_types()) {
    if (!type.quantized() || type.encode == nullptr) continue;
    const std::vector<std::byte> all = encoded(type, weights);
    const std::vector<std::byte> some =
        encoded(type, std::span(weights).subspan(type.block_weights, 11UL * type.block_weights));
    EXPECT_TRUE(std::equal(some.begin(), some.end(), all.begin() + type.block_bytes)) << type.name;
  }
}

TEST(Encoders, MissByAtMostTwoStepsAtEverySize) {
  constexpr float kFinestStep = 0x1p-24F;  // of an f16
  const std::vector<float> weights = awkward_weights();
  for (const WeightType& type : weight_types()) {
    if (!type.quantized() || type.encode == nullptr) continue;
    std::vector<float> decoded(weights.size());
    type.decode(encoded(type, weights).data(), decoded);
    for (std::size_t first = 0; first < weights.size(); first += kBlock) {
      const auto [lowest, highest] = std::ranges::minmax(std::span(weights).subspan(first, kBlock));
      const auto levels = static_cast<float>(1 << type.bits);
      const float bound = 2 * (2 * std::max(-lowest, highest) / levels) + kFinestStep * levels;
      for (std::size_t i = first; i < first + kBlock; ++i) ASSERT_NEAR(decoded[i], weights[i], bound) << type.name << i;
    }
  }
}

}  // namespace
}  // namespace scoria
