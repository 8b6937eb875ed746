// The scheduler under CacheLayout::by_role. The device's tokens then depend on the arithmetic of every earlier one.
#include "engine/host_sampler.hpp"
#include "engine/scheduler_rig.hpp"

namespace scoria::test {
namespace {

constexpr CacheLayout kDense{.context = 2048, .by_role = true};
constexpr CacheLayout kHybrid{.needs = {.whole = true, .recurrent = true}, .context = 2048, .by_role = true};

TEST(Roles, TheNextTurnReusesWholePagesOfThePromptAndNothingOfTheReply) {
  for (const auto& [layout, reused] : {std::pair(kDense, 704), std::pair(kHybrid, 512)}) {
    Rig rig(layout);
    const Request first{.prompt = counting(710), .max_tokens = 200};
    EXPECT_EQ(cached(rig, first), 0);
    EXPECT_EQ(cached(rig, {.prompt = first.prompt + plain_reply(first, layout) + counting(5), .max_tokens = 9}),
              reused);
  }
}

TEST(Roles, APausedReplyKeepsWhatIsLeftOfItsOwnTokens) {
  CacheShape cache = kDense.shape(2);
  cache.pages.whole = 12;
  Rig rig(kDense, cache, kMaxQueuedSteps);
  int prompt_tokens = 0;
  rig.on_step = [&](const Step& step) { prompt_tokens += step.generated ? 0 : step.token_count(); };
  rig.scheduler.add({.prompt = counting(100), .max_tokens = 400});
  cached(rig, {.prompt = counting(100, 1), .max_tokens = 400});
  EXPECT_EQ(rig.scheduler.occupancy().pauses, 1);
  EXPECT_EQ(prompt_tokens, 200);
}

TEST(Roles, ALongPromptHoldsUpNoReply) {
  Rig rig(kDense, kDense.shape(3), 1);
  const RequestId shallow = rig.scheduler.add({.prompt = counting(5)});
  const RequestId deep = rig.scheduler.add({.prompt = counting(kShortDepth, 1)});
  rig.advance();
  const RequestId late = rig.scheduler.add({.prompt = counting(2000, 2), .max_tokens = 1});
  for (int step = 0; step < 4 * kRoles; ++step) rig.advance();
  EXPECT_EQ(rig.outcomes[shallow].tokens.size(), 5);
  EXPECT_EQ(rig.outcomes[deep].tokens.size(), 5);
  EXPECT_FALSE(rig.outcomes[late].ending);
}

TEST(Roles, AScoredPromptWaitsForAStepWithRoomForAPageOfOutputs) {
  Rig rig(kDense, kDense.shape(2), kMaxQueuedSteps);
  Tokens given;
  rig.on_step = [&](const Step& /*step*/) {
    for (const HostRow& row : rig.scheduler.host_rows()) {
      if (row.given) given.push_back(*row.given);
    }
  };
  rig.scheduler.add({.prompt = counting(3, 9), .max_tokens = 20});
  const auto sampler = std::make_shared<HostSampler>(Sampling{}, Steering{.top_logprobs = 0}, nullptr);
  cached(rig, {.prompt = counting(150), .max_tokens = 5, .host_sampler = sampler, .scores_prompt = true});
  EXPECT_EQ(given, counting(149, 1));
}

}  // namespace
}  // namespace scoria::test
