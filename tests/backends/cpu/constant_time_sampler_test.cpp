// What the constant-time sampler computes. test_constant_time.py checks how.
#include "backends/cpu/constant_time_sampler.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/sampler.hpp"
#include "backends/cpu/secret_lanes.hpp"
#include "selftest/reference/draw.hpp"
#include "selftest/selftest.hpp"

namespace scoria::cpu {
namespace {

using Limits = std::numeric_limits<float>;

// Each filter alone, all together, and the ends of the allowed ranges.
const std::vector<SamplerSettings> kSettings{
    {},
    {.repeat_penalty = 100},
    {.temperature = 1},
    {.temperature = 1e-5F, .top_p = 0.9F, .repeat_penalty = 0.01F},
    {.temperature = 100, .top_p = 0.9F, .repeat_penalty = 100},
    {.temperature = 2, .top_k = 2},
    {.temperature = 1, .top_p = 1e-30F},
    {.temperature = 1, .top_p = 0.99999994F},
    {.temperature = 1, .min_p = 1},
    {.temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .repeat_penalty = 1.2F},
};

std::vector<float> normal_logits(std::mt19937& random, int count, float deviation) {
  std::vector<float> logits(static_cast<std::size_t>(count));
  for (float& logit : logits) logit = std::normal_distribution<float>()(random) * deviation;
  return logits;
}

void expect_acceptable(const std::vector<float>& logits, const Output& output) {
  EXPECT_THAT(selftest::acceptable_draws({logits.begin(), logits.end()}, output, 5),
              testing::Contains(draw_token_in_constant_time(logits, output.sampler, output.recent, 5)))
      << logits.size() << " logits, seed " << output.sampler.seed;
}

TEST(ConstantTimeSampler, AgreesWithF64InEverySamplerCase) {
  const auto make = [](const CacheShape& cache, Precision precision) {
    return make_backend({.cache = cache, .precision = precision, .constant_time = true});
  };
  const std::vector<selftest::Result> results = selftest::run({.make_backend = make}, "sampler/");
  ASSERT_FALSE(results.empty());
  for (const selftest::Result& result : results) EXPECT_LE(result.error, 1e-5) << result.name << ": " << result.detail;
}

TEST(ConstantTimeSampler, AgreesWithF64WhereverTheVocabularyEnds) {
  std::mt19937 random(1);
  for (const int count : {1, 2, 3, 4, 5, 127, 128, 129, 256, 150'001}) {
    for (SamplerSettings settings : kSettings) {
      std::vector<float> logits = normal_logits(random, count, 2);
      for (float& logit : logits) logit -= 20;  // below the zeros that pad them
      const auto best = static_cast<TokenId>(std::ranges::max_element(logits) - logits.begin());
      const std::vector<TokenId> recent{count - 1, best};
      settings.seed = random();
      expect_acceptable(logits, {.sampler = settings, .recent = recent});
    }
  }
}

TEST(ConstantTimeSampler, TakesTheLargestFiniteLogits) {
  for (const std::vector<float>& logits : {std::vector{Limits::lowest(), Limits::max() / 2, Limits::max()},
                                           std::vector(3, Limits::lowest()), std::vector{-1e30F, 3.0F, 1e30F}}) {
    for (const SamplerSettings& settings : kSettings) expect_acceptable(logits, {.sampler = settings});
  }
}

// Beside the best token, f32 would drop each of the others from a running sum.
TEST(ConstantTimeSampler, CountsALongTailTowardsTopP) {
  std::vector<float> logits(150'000, -17);
  logits[0] = 0;
  logits[1] = -0.1F;
  const double best_share = 1 / (1 + std::exp(-0.1) + 149'998 * std::exp(-17.0));
  for (const double factor : {0.9998, 1.0002}) {
    const auto top_p = static_cast<float>(best_share * factor);
    int seconds = 0;
    for (int position = 0; position < 20; ++position) {
      seconds += draw_token_in_constant_time(logits, {.temperature = 1, .top_p = top_p}, {}, position);
    }
    EXPECT_EQ(seconds > 0, factor > 1);
  }
}

TEST(ConstantTimeSampler, DrawsWhatTheOrdinarySamplerDoes) {
  std::mt19937 random(2);
  for (int draw = 0; draw < 2000; ++draw) {
    const std::vector<float> logits = normal_logits(random, 300, 3);
    const std::vector<TokenId> recent{draw % 300, 17, 299};
    SamplerSettings settings = kSettings[draw % kSettings.size()];
    settings.seed = random();
    ASSERT_EQ(draw_token_in_constant_time(logits, settings, recent, draw), draw_token(logits, settings, recent, draw));
  }
}

// Many processors take far longer over a denormal, which Valgrind does not see. They also raise a flag.
TEST(ConstantTimeSampler, MeetsNoDenormal) {
#ifdef __SSE__
  constexpr unsigned kDenormalOrUnderflow = 0x02 | 0x10;  // flags of the register MXCSR
  const auto meets_denormal = [](decltype(draw_token)& draw, const std::vector<float>& logits) {
    const std::vector<TokenId> recent{0, 1, 2, 3, 4, 5, 6, 7};
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() & ~kDenormalOrUnderflow);
    for (const SamplerSettings& settings : kSettings) draw(logits, settings, recent, 0);
    return (__builtin_ia32_stmxcsr() & kDenormalOrUnderflow) != 0;
  };
  std::mt19937 random(3);
  for (int exponent = Limits::min_exponent - Limits::digits; exponent < Limits::max_exponent - 3; ++exponent) {
    std::vector<float> logits = normal_logits(random, 16, std::ldexp(1.0F, exponent));
    logits[0] = std::nextafter(std::ranges::max(logits), 0.0F);
    logits[15] = std::nextafter(logits[0], 0.0F);
    EXPECT_FALSE(meets_denormal(draw_token_in_constant_time, logits)) << "logits near 2^" << exponent;
  }
  EXPECT_TRUE(meets_denormal(draw_token, normal_logits(random, 16, 1e-40F)));
#else
  GTEST_SKIP() << "it reads the flags of x86";
#endif
}

TEST(SecretLanes, ExponentialsAgreeWithF64) {
  for (int step = 0; step <= 6400; ++step) {
    const float x = static_cast<float>(step) / 100;
    const double exact = std::exp(-static_cast<double>(x));
    // Half of this comes from rounding a multiple of ln(2) that is as large as x.
    ASSERT_NEAR(secret::exp_of_minus(secret::Floats{} + x)[0] / exact, 1, (4 + x) * Limits::epsilon()) << x;
  }
}

TEST(SecretLanes, NoiseAgreesWithF64) {
  const NoiseKey key = noise_key(1, 2);
  for (TokenId token = 0; token < 200'000; ++token) {
    // Two units in the last place of the largest noise.
    ASSERT_NEAR(secret::gumbel_noise(key, secret::Ints{} + token)[0], gumbel_noise(key, token), 4e-6) << token;
  }
}

}  // namespace
}  // namespace scoria::cpu
