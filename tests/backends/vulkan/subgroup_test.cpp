// Awkward shapes, whatever the size of a subgroup. CMakeLists.txt runs these again with other sizes of lavapipe's.

#include "backends/vulkan/validated.hpp"
#include "base/system.hpp"
#include "selftest/judge.hpp"

namespace scoria::vulkan {
namespace {

class Subgroups : public Validated {
 protected:
  void SetUp() override {
    Validated::SetUp();
    const std::optional<std::string> bits = environment_variable("LP_NATIVE_VECTOR_WIDTH");
    if (IsSkipped() || !bits) return;
    if (!device().name.ends_with(*bits + " bits)"))
      GTEST_SKIP() << device().name << " is not " << *bits << " bits wide";
  }

  // The highest without matrices, and the highest of all.
  std::set<Tier> tiers() const { return {std::min(Tier::dot, device().tiers.back()), device().tiers.back()}; }
};

TEST_F(Subgroups, MultiplyMatricesThatFillNoTile) {
  selftest::Scenario s("67 x 45 x 96", 0);
  const std::array weights{s.matrix("F16", 45, 96), s.matrix("Q8_0", 45, 96)};
  s.set_graph([&](Graph& g) {
    const Tensor x = input(g, 96);
    for (const Weight& weight : weights) g.keep(linear(x, weight));
  });
  s.add_step(selftest::kTiled, {{0, 67}});
  s.add_step(selftest::kOneToken, {{0, 1}});
  for (const Tier tier : tiers()) {
    const selftest::Observation seen = selftest::observe(*open({.tier = tier, .cache = selftest::kCache}), s, true);
    const selftest::Result result = selftest::judge(s, seen, selftest::arithmetic_of(tier, Precision::fast));
    EXPECT_LE(result.error, result.bound) << name_of(tier) << ": " << result.detail;
  }
}

TEST_F(Subgroups, AttendWithHeadsOfAnOddSize) {
  expect_cases_pass({.tier = device().tiers.back()}, "attention/shallow/2x1x80");
}

}  // namespace
}  // namespace scoria::vulkan
