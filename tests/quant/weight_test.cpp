#include "quant/weight.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "quant/packing.hpp"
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

// Under 64, so that every scale is finite.
std::vector<std::byte> random_bytes(std::size_t count) {
  std::mt19937 random(1);
  std::vector<std::byte> bytes(count);
  std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random() % 64); });
  return bytes;
}

TEST(WeightType, DecodesAtAnyAlignment) {
  for (const WeightType& type : weight_types()) {
    const std::vector<std::byte> shifted = random_bytes(1 + type.bytes(kCols));
    const std::vector<std::byte> aligned(shifted.begin() + 1, shifted.end());
    std::vector<float> got(kCols);
    std::vector<float> want(kCols);
    type.decode(&shifted[1], got);
    type.decode(aligned.data(), want);
    EXPECT_EQ(got, want) << type.name;
  }
}

TEST(WeightType, PacksIntoAtMostFivePercentMoreThanTheFile) {
  for (const WeightType& type : weight_types()) {
    if (!type.quantized()) continue;
    const std::size_t packed = kSuperGroups * type.packing->group_bytes + type.packing->super_bytes;
    EXPECT_LE(packed, type.bytes(kCols) * 105 / 100) << type.name;
  }
}

TEST(WeightType, WithoutAnEncoderIsRefusedByName) {
  const std::vector<float> values(kCols);
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"IQ2_S", "Q4_K"},
                         [&] { make_weight("w", weight_type("IQ2_S"), 1, kCols, values); }));
}

TEST(WeightType, EncodesLopsidedValuesWithinAStep) {
  const std::pair<float, float> ranges[] = {{0, 0}, {1, 1}, {-3, -3}, {2, 3}, {-3, -2}, {-0.01F, 5}, {-1, 1}};
  for (const WeightType& type : weight_types()) {
    if (!type.quantized() || type.encode == nullptr) continue;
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
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"TQ1_0", "Q6_K"}, [] { weight_type("TQ1_0"); }));
}

TEST(Weight, SlicesAreViewsThatOutliveTheWhole) {
  for (const WeightType& type : weight_types()) {
    auto bytes = std::make_shared<std::vector<std::byte>>(random_bytes(3 * type.bytes(2 * kCols)));
    Weight whole{"w", &type, 3, 2 * kCols, bytes->data(), bytes};
    bytes.reset();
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
