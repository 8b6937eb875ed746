// Every kernel of every tier against f64 arithmetic. A software driver takes about a second over each pipeline, so a
// case runs only in configurations where it meets code that it meets in no other. `scoria selftest` runs all in all.
#include <gmock/gmock.h>

#include <regex>

#include "backends/vulkan/capabilities.hpp"
#include "backends/vulkan/shader.hpp"
#include "backends/vulkan/spirv.hpp"
#include "backends/vulkan/validated.hpp"
#include "selftest/judge.hpp"
#include "selftest/quick_check.hpp"

namespace scoria::vulkan {
namespace {

using Names = std::set<std::string>;

Names kernels_of(Tier tier) {
  Names names{"begin_step",     "embed",          "normalize",       "elementwise",   "matvec",
              "finish_product", "attention",      "attention_merge", "sample_scan",   "sample_draw",
              "convert",        "matvec_experts", "sort_choices",    "mix_choices",   "convolve",
              "delta_rule",     "selective_scan", "route",           "quantize_cache"};
  if (tier <= Tier::dot) names.insert("matmul");
  if (tier >= Tier::dot) names.insert({"matvec_int8", "matvec_experts_int8"});
  if (tier == Tier::dot) names.insert("matmul_int8");
  if (tier >= Tier::coopmat) names.insert({"matmul_coopmat", "delta_prepare", "delta_chunks"});
  if (tier == Tier::coopmat) names.insert("attention_coopmat");
  if (tier == Tier::coopmat2) names.insert("attention_coopmat2");
  return names;
}

const Names kConstantTimeKernels{"sample_keys", "sample_bisect"};
const Names kEagerKernels{"eager_map", "eager_product", "eager_rows"};  // the library's tests run these
const Names kNvidiaKernels{"matvec_coopmat"};                           // only `scoria selftest` on such a GPU does

struct Configuration {
  const char* name;
  Tier tier;
  Precision precision;
  const char* cases;  // a pattern that their names start with
};

// Every weight type is decoded once to f32, once to int8 and once to f16. The common ones take every kernel.
constexpr std::array<Configuration, 7> kConfigurations{{
    {"Exact", Tier::fp32, Precision::exact,
     "(?!product/.*/(few|tiled)|int8-cache/)|product/(F16|Q4_0|Q4_K|Q6_K|Q8_0)/"},
    {"Dot", Tier::dot, Precision::fast,
     "product/.*/few|product/(Q2_K|Q4_0|Q4_K|Q5_1|Q6_K|Q8_0|IQ2_XS)/|fused/"
     "(rms-norm|bias-residual|gated-silu|qkv|chain)|layer/gpt2|"
     "experts/(block/Q4_K|biases|128)|range/(large|zeros)"},
    // All that differs from Exact is a cache of f16.
    {"Fp32", Tier::fp32, Precision::fast, "attention/(shallow/2x2x24|deep/1x3x80|stale)|norm/.*cache|fused/qkv"},
    {"Coopmat", Tier::coopmat, Precision::fast,
     "product/.*/(tiled|long-sum|512|small|tied)|product/Q4_K/few|fused/.*/tiled|layer/llama|attention/(?!deep/"
     "1x[138]x(64|80)$)|"
     "experts/(block/.*/fused|biases|128|lopsided)|recurrent/delta/tiled|norm/.*fused|pointwise/ops|range/"},
    // All that differs from Coopmat is the attention of prefill.
    {"Coopmat2", Tier::coopmat2, Precision::fast, "attention/(?!deep/1x[138]x(64|80)$)"},
    {"Int8Cache", Tier::fp32, Precision::fast,
     "int8-cache/(?!attention-(shallow-(2x4x128|1x2x256)|deep-1x1x256)|.*tiled)"},
    {"Int8CacheOnMatrices", Tier::coopmat, Precision::fast,
     "int8-cache/(attention-(shallow-(2x4x128|1x2x256)|deep-1x1x256)|.*tiled)"},
}};

std::vector<std::string> cases_of(const Configuration& configuration) {
  const std::regex pattern(configuration.cases);
  std::vector<std::string> names = selftest::case_names();
  std::erase_if(names, [&](const std::string& name) {
    return !std::regex_search(name, pattern, std::regex_constants::match_continuous);
  });
  return names;
}

// Those that a tier is the lowest to have.
Names kernels_new_in(Tier tier) {
  Names names = kernels_of(tier);
  for (int lower = 0; lower < static_cast<int>(tier); ++lower) {
    for (const std::string& name : kernels_of(static_cast<Tier>(lower))) names.erase(name);
  }
  return names;
}

class Kernels : public Validated, public testing::WithParamInterface<Configuration> {};

INSTANTIATE_TEST_SUITE_P(All, Kernels, testing::ValuesIn(kConfigurations),
                         [](const auto& instance) { return instance.param.name; });

TEST_P(Kernels, AgreeWithTheReference) {
  const auto& [name, tier, precision, cases] = GetParam();
  if (!has(tier)) GTEST_SKIP() << "the device has no " << name_of(tier) << " tier";
  const Names ran = expect_cases_pass({.tier = tier, .precision = precision}, cases_of(GetParam()));
  EXPECT_THAT(ran, testing::IsSubsetOf(kernels_of(tier)));
  const bool int8_cache = std::string_view(cases).starts_with(selftest::kInt8Cases);
  EXPECT_EQ(ran.contains("quantize_cache"), int8_cache);
  if (int8_cache || (tier == Tier::fp32 && precision == Precision::fast)) return;  // others have run the tier's kernels
  Names wanted = kernels_new_in(tier);
  wanted.erase("quantize_cache");
  EXPECT_THAT(ran, testing::IsSupersetOf(wanted));
}

using LongestChunk = Validated;

// One workgroup carries the state through all of its tokens.
TEST_F(LongestChunk, PassesThroughTheDeltaRuleToItsEnd) {
  constexpr int kTokens = 2048;
  constexpr int kKeyDim = 128;
  constexpr int kValueDim = 32;
  selftest::Scenario s("longest chunk", 0);
  const DeltaNet net{.key_heads = 1,
                     .value_heads = 1,
                     .key_dim = kKeyDim,
                     .value_dim = kValueDim,
                     .decay_rate = selftest::f32_weight(1, {-0.1F}),
                     .decay_bias = selftest::f32_weight(1, {0})};
  const Weight qkv = s.table("F32", selftest::kVocabulary, 2 * kKeyDim + kValueDim);
  const Weight to_gate = s.matrix("F32", 1, 2 * kKeyDim + kValueDim);
  s.set_graph([&](Graph& g) {
    const Tensor x = embed_tokens(g, qkv);
    const Tensor gate = linear(x, to_gate);
    g.keep(delta_rule(x, gate, gate, net, s.layer()));
  });
  s.add_step(selftest::deep({.tokens = kTokens}), {{0, kTokens}});
  for (const Tier tier : std::set{Tier::fp32, device().tiers.back()}) {
    const selftest::Observation seen = selftest::observe(*open({.tier = tier, .cache = selftest::kCache}), s, true);
    const selftest::Result result = selftest::judge(s, seen, selftest::arithmetic_of(tier, Precision::fast));
    EXPECT_LE(result.error, result.bound) << name_of(tier) << ": " << result.detail;
  }
}

using ConstantTime = Validated;

TEST_F(ConstantTime, SamplerAgreesWithTheReference) {
  const Names ran =
      expect_cases_pass({.tier = Tier::fp32, .precision = Precision::exact, .constant_time = true}, "sampler/");
  EXPECT_THAT(ran, testing::IsSupersetOf(kConstantTimeKernels));
  EXPECT_FALSE(ran.contains("sample_scan") || ran.contains("sample_draw"));
}

// Its loops are the longest of any sampler, and lavapipe ends a kernel's after 65,535 turns.
TEST_F(ConstantTime, SamplerReachesTheEndOfTheLargestVocabulary) {
  constexpr int kTokens = 262'208;
  selftest::Scenario s("largest vocabulary", 0);
  s.set_graph([](Graph& g) { sample(select_outputs(input(g, kTokens))); });
  selftest::Batch& batch = s.add_step({.tokens = 2, .outputs = 2, .depth = selftest::kShallow}, {{0, 2}});
  batch.input[kTokens - 1] = batch.input.back() = 30;
  const SamplerSettings settings{.temperature = 1, .top_k = 100'000, .top_p = 0.9F, .seed = 1};
  batch.draws = {{.row = 0, .sampler = settings}, {.row = 1, .sampler = settings, .recent = {kTokens - 1}}};
  batch.draws.back().sampler.repeat_penalty = 100;
  const selftest::Observation seen =
      selftest::observe(*open({.cache = selftest::kCache, .constant_time = true}), s, true);
  const selftest::Result result = selftest::judge(s, seen, selftest::Arithmetic::f32);
  EXPECT_LE(result.error, result.bound) << result.detail;
}

using QuickCheck = Validated;

TEST_F(QuickCheck, PassesAndTakesTheKernelsOfTheHighestTier) {
  const Tier tier = device().tiers.back();
  const selftest::Result result =
      selftest::quick_check(*open({.tier = tier, .cache = selftest::kCache}),
                            selftest::arithmetic_of(tier, Precision::fast), selftest::KernelNames::wanted);
  EXPECT_LE(result.error, result.bound) << result.detail;
  EXPECT_LT(result.bound, 0.1);
  // These move or add numbers, or are for float weights what another is for quantized ones.
  Names wanted = kernels_of(tier);
  for (const char* plain : {"elementwise", "finish_product", "matvec_experts", "matmul"}) wanted.erase(plain);
  wanted.erase("quantize_cache");  // its cache is f16
  EXPECT_THAT(kernels_in(result), testing::IsSupersetOf(wanted));
}

TEST_F(QuickCheck, OfAnInt8CachePassesAndTakesItsKernels) {
  const Tier tier = device().tiers.back();
  CacheShape cache = selftest::kCache;
  cache.int8 = true;
  const selftest::Result result =
      selftest::quick_check_int8_cache(*open({.tier = tier, .cache = cache}),
                                       selftest::arithmetic_of(tier, Precision::fast), selftest::KernelNames::wanted);
  EXPECT_LE(result.error, result.bound) << result.detail;
  EXPECT_LT(result.bound, 0.1);
  EXPECT_THAT(kernels_in(result), testing::IsSupersetOf({"quantize_cache", "attention"}));
}

TEST(KernelList, EveryEmbeddedKernelIsInSomeTier) {
  Names embedded;
  for (const Spirv& spirv : embedded_spirv()) embedded.emplace(spirv.name);
  Names tested;
  for (const Names& names : {kConstantTimeKernels, kEagerKernels, kNvidiaKernels})
    tested.insert(names.begin(), names.end());
  for (const Tier tier : {Tier::fp32, Tier::dot, Tier::coopmat, Tier::coopmat2}) tested.merge(kernels_of(tier));
  EXPECT_EQ(embedded, tested);
}

TEST(KernelList, NoneBindsMoreBuffersThanADeviceMustAllow) {
  for (const Spirv& spirv : embedded_spirv()) EXPECT_LE(Shader(spirv).writes().size(), kKernelBuffers) << spirv.name;
}

TEST(KernelList, EveryCaseIsInSomeConfiguration) {
  Names run;
  for (const Configuration& configuration : kConfigurations) {
    for (const std::string& name : cases_of(configuration)) run.insert(name);
  }
  const std::vector<std::string> all = selftest::case_names();
  EXPECT_EQ(run, Names(all.begin(), all.end()));
}

}  // namespace
}  // namespace scoria::vulkan
