#include "engine/sampling.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <scoria/error.hpp>

namespace scoria {
namespace {

TEST(Sampling, TakesTheRequestThenTheModelAndLeavesTheRestOff) {
  const Sampling sampling = resolve_sampling(
      {.top_p = 0.5F, .seed = 0}, {.temperature = 0.6F, .top_p = 0.9F, .repeat_penalty = 1.1F, .penalty_length = -1});
  EXPECT_EQ(sampling.settings.temperature, 0.6F);
  EXPECT_EQ(sampling.settings.top_p, 0.5F);
  EXPECT_EQ(sampling.settings.top_k, 0);
  EXPECT_EQ(sampling.settings.repeat_penalty, 1.1F);
  EXPECT_EQ(sampling.settings.seed, 0);
  EXPECT_EQ(sampling.penalty_length, kMaxPenaltyLength);
}

TEST(Sampling, HasDefaultsForAModelThatStatesNone) {
  const SamplerSettings settings = resolve_sampling({}, {}).settings;
  EXPECT_EQ(settings.temperature, 0.7F);
  EXPECT_EQ(settings.top_k, 40);
  EXPECT_EQ(settings.top_p, 0.95F);
}

TEST(Sampling, AFilterTurnsOnSamplingInAGreedyModel) {
  const SamplingDefaults greedy{.temperature = 0.0F};
  EXPECT_EQ(resolve_sampling({}, greedy).settings.temperature, 0);
  EXPECT_EQ(resolve_sampling({.top_k = 5}, greedy).settings.temperature, 1);
  EXPECT_EQ(resolve_sampling({.temperature = 0.0F, .top_k = 5}, greedy).settings.temperature, 0);
}

TEST(Sampling, SettingsThatLeaveOneTokenAreGreedy) {
  EXPECT_EQ(resolve_sampling({.temperature = 1e-30F}, {}).settings.temperature, 0);
  EXPECT_EQ(resolve_sampling({.top_p = 0.0F}, {}).settings.temperature, 0);
}

TEST(Sampling, DrawsANewSeedEachTime) {
  EXPECT_NE(resolve_sampling({}, {}).settings.seed, resolve_sampling({}, {}).settings.seed);
}

TEST(Sampling, RefusesValuesOutOfRange) {
  const std::vector<SamplingOptions> cases{{.temperature = -1.0F},
                                           {.temperature = NAN},
                                           {.temperature = INFINITY},
                                           {.top_k = -1},
                                           {.top_p = 1.1F},
                                           {.min_p = -0.1F},
                                           {.repeat_penalty = 0.0F},
                                           {.penalty_length = -1},
                                           {.penalty_length = kMaxPenaltyLength + 1}};
  for (const SamplingOptions& options : cases) EXPECT_THROW(resolve_sampling(options, {}), Error);
}

}  // namespace
}  // namespace scoria
