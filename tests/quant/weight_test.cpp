#include "quant/weight.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "quant/half.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

constexpr int kCols = kGroupWeights * kSuperGroups;

std::vector<float> uniform_values(int count, float low, float high) {
  std::mt19937 random(1);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution(low, high)(random); });
  return values;
}

// The formulas beside Coding, from which back ends decode.
double documented_weight(const WeightType& type, const UnpackedBlock& block, int column) {
  const int code = block.codes.at(column);
  const int zero = 1 << (type.bits - 1);
  const unsigned scale = block.scales.at(column / kGroupWeights);
  const double d = half_to_float(block.super & 0xFFFF);
  const double e = half_to_float(block.super >> 16);
  if (type.coding == Coding::scale) return double{half_to_float(scale)} * (code - zero);
  if (type.coding == Coding::scale_min) return d * (scale & 0xFF) * code - e * (scale >> 8);
  return d * static_cast<std::int8_t>(column % kGroupWeights < 16 ? scale : scale >> 8) * (code - zero);
}

TEST(WeightType, UnpacksAsCodingSaysAtAnyAlignment) {
  for (const WeightType& type : weight_types()) {
    if (!type.quantized()) continue;
    SCOPED_TRACE(type.name);
    std::vector<std::byte> bytes(1 + type.block_bytes);
    type.encode(uniform_values(type.block_weights, -1, 1), &bytes[1]);
    std::vector<float> decoded(type.block_weights);
    type.decode(&bytes[1], decoded);
    UnpackedBlock block{};
    block.codes.fill(0xFF);
    type.unpack(&bytes[1], block);
    for (int i = 0; i < type.block_weights; ++i) {
      ASSERT_EQ(static_cast<float>(documented_weight(type, block, i)), decoded[i]) << i;
    }
  }
}

TEST(WeightType, EncodesLopsidedValuesWithinAStep) {
  const std::pair<float, float> ranges[] = {{0, 0}, {1, 1}, {-3, -3}, {2, 3}, {-3, -2}, {-0.01F, 5}, {-1, 1}};
  for (const WeightType& type : weight_types()) {
    if (!type.quantized()) continue;
    for (const auto& [low, high] : ranges) {
      const std::vector<float> values = uniform_values(kCols, low, high);
      const std::vector<float> decoded = make_weight("w", type, 1, kCols, values).decode();
      const float step = 2 * std::max(-low, high) / static_cast<float>(1 << type.bits);
      for (int i = 0; i < kCols; ++i) ASSERT_NEAR(decoded[i], values[i], step) << type.name << " from " << low;
    }
  }
}

TEST(WeightType, IsFoundByNameInAnyCase) {
  EXPECT_EQ(weight_type("q4_k").name, "Q4_K");
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"IQ4_XS", "Q6_K"}, [] { weight_type("IQ4_XS"); }));
}

TEST(Weight, SlicesAreViewsThatOutliveTheWhole) {
  const std::vector<float> values = uniform_values(3 * 2 * kCols, -1, 1);
  for (const WeightType& type : weight_types()) {
    Weight whole = make_weight("w", type, 3, 2 * kCols, values);
    std::vector<float> last_row(2 * kCols);
    whole.decode_row(2, last_row);
    const Weight corner = whole.slice_rows(2, 1).slice_cols(kCols, kCols);
    EXPECT_EQ(corner.data + corner.bytes(), whole.data + whole.bytes());
    whole = {};
    EXPECT_EQ(corner.decode(), std::vector(last_row.begin() + kCols, last_row.end())) << type.name;
  }
}

TEST(Weight, RefusesWhatDoesNotFit) {
  const WeightType& type = weight_type("Q4_0");
  const std::vector<float> values(128);
  const Weight weight = make_weight("w", type, 2, 64, values);
  std::vector<float> row(64);
  const std::function<void()> mistakes[] = {
      [&] { make_weight("w", type, 3, 64, values); },
      [&] { make_weight("w", type, 8, 16, values); },
      [&] { weight.decode_row(2, row); },
      [&] { weight.slice_rows(1, 2); },
      [&] { weight.slice_rows(-1, 1); },
      [&] { weight.slice_cols(0, 32); },
      [&] { weight.slice_rows(0, 1).slice_cols(16, 32); },
      [&] { weight.slice_rows(0, 1).slice_cols(32, 64); },
  };
  for (const auto& mistake : mistakes) EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"\"w\""}, mistake));
}

}  // namespace
}  // namespace scoria::test
