#include "engine/scheduler.hpp"

#include <scoria/error.hpp>

#include "engine/scheduler_rig.hpp"

namespace scoria::test {
namespace {

constexpr CacheLayout kOneChat{.context = 2048};

TEST(Scheduler, PrefillsInChunksAndSamplesOnlyAfterTheLast) {
  Rig rig(kOneChat);
  std::vector<std::pair<int, int>> steps;
  rig.on_step = [&](const Step& step) { steps.emplace_back(step.token_count(), step.outputs.size()); };
  rig.run({.prompt = counting(1100), .max_tokens = 3});
  EXPECT_EQ(steps, (std::vector<std::pair<int, int>>{{512, 0}, {512, 0}, {76, 1}, {1, 1}, {1, 1}}));
}

TEST(Scheduler, SplitsALastChunkThatWouldBeMostlyPadding) {
  const std::vector<std::pair<int, std::vector<int>>> cases{
      {300, {300}}, {600, {512, 88}}, {800, {800}}, {1100, {1024, 76}}, {1600, {1600}}, {2048 + 1025, {2048, 1024, 1}},
  };
  for (const auto& [prompt, expected] : cases) {
    Rig rig({.context = 4096, .step_tokens = 2048});
    std::vector<int> sizes;
    rig.on_step = [&](const Step& step) { sizes.push_back(step.token_count()); };
    rig.run({.prompt = counting(prompt), .max_tokens = 1});
    EXPECT_EQ(sizes, expected);
  }
}

TEST(Scheduler, RunsAheadAsFarAsTheRequestAllows) {
  for (const int run_ahead : {0, 1, 3}) {
    Scheduler scheduler(kOneChat, kOneChat.shape(1));
    scheduler.add({.prompt = {5}, .run_ahead = run_ahead});
    Tokens fed;
    while (const Step* step = scheduler.plan_step()) fed.push_back(step->spans.at(0).tokens[0]);
    EXPECT_EQ(fed, Tokens{5} + Tokens(run_ahead, kPendingToken));
  }
}

TEST(Scheduler, PenalizesTheLatestTokensPendingOnesIncluded) {
  Scheduler scheduler(kOneChat, kOneChat.shape(1));
  scheduler.add({.prompt = {5, 6}, .sampling = {.settings = {.repeat_penalty = 2}, .penalty_length = 3}});
  for (const Tokens& expected : {Tokens{5, 6}, Tokens{5, 6, kPendingToken}, Tokens{6, kPendingToken, kPendingToken}}) {
    const std::span<const TokenId> recent = scheduler.plan_step()->outputs.at(0).recent;
    EXPECT_EQ(Tokens(recent.begin(), recent.end()), expected);
  }
}

TEST(Scheduler, FreesPagesTakenAheadOnlyWhenTheirStepsAreDone) {
  Rig rig(kOneChat);
  rig.device.next = [](const Prefix&) { return 9; };
  const RequestId id = rig.scheduler.add({.prompt = counting(kPageTokens), .stop_tokens = {9}});
  for (int in_flight = kMaxQueuedSteps - 1; in_flight > 0; --in_flight) {
    rig.advance();
    EXPECT_EQ(rig.scheduler.steps_in_flight(), in_flight);
    EXPECT_EQ(rig.scheduler.free_pages(Pool::whole), 30);
  }
  rig.advance();
  EXPECT_EQ(rig.scheduler.free_pages(Pool::whole), 31);
  EXPECT_EQ(rig.outcomes[id].tokens, Tokens{9});
  EXPECT_EQ(rig.outcomes[id].ending, Ending::stop);
}

TEST(Scheduler, PutsRepliesBeforeAPromptInOneStep) {
  Rig rig(kOneChat, kOneChat.shape(3), 1);
  rig.scheduler.add({.prompt = {1, 2}, .max_tokens = 5});
  rig.scheduler.add({.prompt = {3}, .max_tokens = 5});
  rig.advance();
  rig.scheduler.add({.prompt = counting(600, 10), .max_tokens = 1});
  const Step& step = *rig.scheduler.plan_step();
  ASSERT_EQ(step.spans.size(), 3);
  EXPECT_EQ(step.spans[2].tokens.size(), kOneChat.step_tokens / 4 - 2) << "a whole chunk would stall the replies";
  ASSERT_EQ(step.outputs.size(), 2);
  EXPECT_EQ(step.outputs[1].row, 1);
}

TEST(Scheduler, NonFiniteLogitsFailOneRequestAndDropItsCache) {
  constexpr CacheLayout kLayout{.context = 256};
  Rig rig(kLayout, kLayout.shape(2), kMaxQueuedSteps);
  rig.device.next = [](const Prefix& prefix) { return prefix.length == 103 ? kNonFiniteLogits : prefix.next_token(); };
  const Request healthy{.prompt = {1, 2, 3}, .max_tokens = 20};
  const RequestId failing = rig.scheduler.add({.prompt = counting(100, 7)});
  EXPECT_EQ(rig.run(healthy).tokens, plain_reply(healthy, kLayout));
  EXPECT_EQ(rig.outcomes[failing].ending, Ending::non_finite_logits);
  EXPECT_EQ(rig.outcomes[failing].tokens.size(), 4);
  EXPECT_EQ(rig.scheduler.free_pages(Pool::whole), 7);
  EXPECT_EQ(rig.run({.prompt = counting(100, 7), .max_tokens = 1}).cached, 0);
}

TEST(Scheduler, RefusesWhatCouldNeverRun) {
  Scheduler scheduler({.context = 1024}, {.pages = {.whole = 2}});
  EXPECT_THROW(scheduler.add({.prompt = {}}), Error);
  EXPECT_THROW(scheduler.add({.prompt = counting(1024)}), Error);
  EXPECT_THROW(scheduler.add({.prompt = counting(100), .max_tokens = 30}), Error);
  EXPECT_TRUE(scheduler.idle());
}

TEST(Scheduler, KeepsAStepWithinItsOutputs) {
  Rig rig({.context = 64}, {.pages = {.whole = 100}, .sequences = 100}, kMaxQueuedSteps);
  std::size_t most = 0;
  rig.on_step = [&](const Step& step) { most = std::max(most, step.outputs.size()); };
  for (TokenId token = 0; token < 100; ++token) rig.scheduler.add({.prompt = {token}, .max_tokens = 4});
  rig.drain();
  EXPECT_EQ(most, kMaxStepOutputs);
  ASSERT_EQ(rig.outcomes.size(), 100);
  for (const auto& [id, outcome] : rig.outcomes) EXPECT_EQ(outcome.tokens.size(), 4);
}

}  // namespace
}  // namespace scoria::test
