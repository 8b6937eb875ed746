// What the families build. Their numbers are held against transformers by the Python tests.
#include "models/model.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "models/sample_models.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {
namespace {

TEST(Families, FuseToFiveOpsALayerWithKeysAndValuesWrittenToTheCache) {
  for (const char* type : {"llama", "gpt2"}) {
    SCOPED_TRACE(type);
    const TinyModel tiny({.type = type});
    const Plan plan = fused_layer(Model(tiny.checkpoint(), 64), 1);
    ASSERT_EQ(plan.ops.size(), 1 + 5);  // after the input
    const std::vector<op::Projection>& projections = plan.find<op::Product>()->projections;
    ASSERT_EQ(projections.size(), 3);
    EXPECT_EQ(plan.value(projections[1].out).cache_index, 2);
    EXPECT_EQ(plan.value(projections[2].out).cache_index, 3);
  }
}

TEST(Families, GiveEveryGraphTheSameAddresses) {
  for (const char* type : {"llama", "gpt2"}) {
    SCOPED_TRACE(type);
    const TinyModel tiny({.type = type});
    const Model model(tiny.checkpoint(), 64);
    const std::vector<op::Projection> decode = qkv_of(model, 1, 1);
    const std::vector<op::Projection> prefill = qkv_of(model, 1, 64);
    for (std::size_t i = 0; i < 3; ++i) {
      const op::Projection& a = decode.at(i);
      const op::Projection& b = prefill.at(i);
      EXPECT_EQ(a.weight.data, b.weight.data);
      EXPECT_EQ(a.bias.value_or(Weight{}).data, b.bias.value_or(Weight{}).data);
      EXPECT_EQ(a.rope.value_or(Rope{}).table.data, b.rope.value_or(Rope{}).table.data);
    }
  }
}

TEST(Rope, KeepsAllItsDigitsAtFarPositions) {
  constexpr int kContext = 100'000;
  const TinyModel tiny({.context = kContext});
  const Model model(tiny.checkpoint(), kContext);
  std::vector<float> row(TinyModel::kHeadDim);
  qkv_of(model).at(0).rope.value().table.decode_row(kContext - 1, row);
  for (std::size_t i = 0; i < row.size(); i += 2) {
    const double angle = (kContext - 1) * std::pow(10000.0, -static_cast<double>(i) / TinyModel::kHeadDim);
    EXPECT_NEAR(row[i], std::cos(angle), 1e-7);
    EXPECT_NEAR(row[i + 1], std::sin(angle), 1e-7);
  }
}

}  // namespace
}  // namespace scoria::test
