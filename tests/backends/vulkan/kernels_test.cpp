// Every kernel of every tier against f64 arithmetic.
#include "backends/vulkan/spirv.hpp"
#include "backends/vulkan/validated.hpp"

namespace scoria::vulkan {
namespace {

using Names = std::set<std::string>;

Names kernels_of(Tier tier) {
  Names names{"begin_step",      "embed",       "normalize",   "elementwise", "matvec",         "attention",
              "attention_merge", "sample_scan", "sample_draw", "convert",     "matvec_experts", "route",
              "sort_choices",    "mix_choices", "convolve",    "delta_rule",  "selective_scan"};
  if (tier <= Tier::dot) names.insert("matmul");
  if (tier >= Tier::dot) names.insert({"matvec_int8", "matvec_experts_int8"});
  if (tier == Tier::dot) names.insert("matmul_int8");
  if (tier >= Tier::coopmat) names.insert("matmul_coopmat");
  if (tier == Tier::coopmat) names.insert("attention_coopmat");
  if (tier == Tier::coopmat2) names.insert("attention_coopmat2");
  return names;
}

class Kernels : public Validated {
 protected:
  void expect_tier_passes(Tier tier, Precision precision = Precision::fast) {
    if (!has(tier)) GTEST_SKIP() << "the device has no " << name_of(tier) << " tier";
    EXPECT_EQ(expect_cases_pass({.tier = tier, .precision = precision}, ""), kernels_of(tier));
  }
};

TEST_F(Kernels, Exact) {
  expect_tier_passes(Tier::fp32, Precision::exact);
}

TEST_F(Kernels, DotTier) {
  expect_tier_passes(Tier::dot);
}

TEST_F(Kernels, Fp32Tier) {
  expect_tier_passes(Tier::fp32);
}

TEST_F(Kernels, CoopmatTier) {
  expect_tier_passes(Tier::coopmat);
}

TEST_F(Kernels, Coopmat2Tier) {
  expect_tier_passes(Tier::coopmat2);
}

TEST(KernelList, EveryEmbeddedKernelIsInSomeTier) {
  Names embedded;
  for (const Spirv& spirv : embedded_spirv()) embedded.emplace(spirv.name);
  Names tested;
  for (const Tier tier : {Tier::fp32, Tier::dot, Tier::coopmat, Tier::coopmat2}) tested.merge(kernels_of(tier));
  EXPECT_EQ(embedded, tested);
}

}  // namespace
}  // namespace scoria::vulkan
