#include "engine/scheduler.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <scoria/error.hpp>

#include "engine/scripted_backend.hpp"

namespace scoria {
namespace {

using Tokens = std::vector<TokenId>;

// A model in which every visible token, and their order, decides the next.
TokenId hash_of(std::span<const TokenId> visible) {
  std::uint32_t hash = 1;
  for (const TokenId token : visible) hash = hash * 1'000'003U + static_cast<std::uint32_t>(token);
  return static_cast<TokenId>((hash >> 8) % 200);
}

// The reply of that model, with no cache and no scheduler.
Tokens plain_reply(const Request& request, const SchedulerLimits& limits) {
  Tokens all = request.prompt;
  Tokens reply;
  while (std::ssize(reply) < request.max_tokens && std::ssize(all) < limits.context) {
    const std::size_t visible = limits.window > 0 ? std::min<std::size_t>(limits.window, all.size()) : all.size();
    reply.push_back(hash_of(std::span(all).last(visible)));
    all.push_back(reply.back());
    if (std::ranges::count(request.stop_tokens, reply.back()) > 0) break;
  }
  return reply;
}

Tokens counting(int count, TokenId first = 0) {
  Tokens tokens(count);
  std::iota(tokens.begin(), tokens.end(), first);
  return tokens;
}

Tokens operator+(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Outcome {
  Tokens tokens;
  std::optional<Ending> ending;
  int cached = 0;
};

// Plays the device's part.
class Rig {
 public:
  explicit Rig(const SchedulerLimits& limits, int depth = kMaxQueuedSteps)
      : script{.next = [](std::span<const TokenId> visible, const Output&) { return hash_of(visible); },
               .window = limits.window,
               .queue_depth = depth},
        scheduler(limits),
        cache_(script, limits.cache) {}

  void advance() {
    while (scheduler.steps_in_flight() < script.queue_depth) {
      const Step* step = scheduler.plan_step();
      if (step == nullptr) break;
      cache_.run(*step, queue_.emplace_back());
    }
    if (queue_.empty()) {
      if (!scheduler.idle()) throw std::logic_error("the scheduler has work, but plans no step");
      return;
    }
    for (const Update& update : scheduler.complete_step(queue_.front())) {
      Outcome& outcome = outcomes[update.request];
      EXPECT_FALSE(outcome.ending) << "an update after the end";
      outcome.tokens.push_back(update.token);
      outcome.ending = update.ending;
      outcome.cached = update.cached_tokens;
    }
    queue_.pop_front();
  }

  void drain() {
    while (!scheduler.idle()) advance();
  }

  Outcome run(const Request& request) {
    const RequestId id = scheduler.add(request);
    drain();
    return outcomes[id];
  }

  test::Script script;
  Scheduler scheduler;
  std::map<RequestId, Outcome> outcomes;

 private:
  test::ScriptedCache cache_;
  std::deque<Tokens> queue_;
};

constexpr SchedulerLimits kOneChat{.cache = {.pages = 32, .sequences = 1}, .context = 2048};

TEST(Scheduler, PrefillsInChunksAndSamplesOnlyAfterTheLast) {
  Rig rig(kOneChat);
  std::vector<std::pair<int, int>> steps;
  rig.script.on_step = [&](const Step& step) { steps.emplace_back(step.token_count(), step.outputs.size()); };
  rig.run({.prompt = counting(1100), .max_tokens = 3});
  EXPECT_EQ(steps, (std::vector<std::pair<int, int>>{{512, 0}, {512, 0}, {76, 1}, {1, 1}, {1, 1}}));
}

TEST(Scheduler, RunsAheadAsFarAsTheRequestAllows) {
  for (const int run_ahead : {0, 1, 3}) {
    Scheduler scheduler(kOneChat);
    scheduler.add({.prompt = {5}, .run_ahead = run_ahead});
    Tokens fed;
    while (const Step* step = scheduler.plan_step()) fed.push_back(step->spans.at(0).tokens[0]);
    EXPECT_EQ(fed, Tokens{5} + Tokens(run_ahead, kPendingToken));
  }
}

TEST(Scheduler, PenalizesTheLatestTokensPendingOnesIncluded) {
  Scheduler scheduler(kOneChat);
  scheduler.add({.prompt = {5, 6}, .sampling = {.settings = {.repeat_penalty = 2}, .penalty_length = 3}});
  for (const Tokens& expected : {Tokens{5, 6}, Tokens{5, 6, kPendingToken}, Tokens{6, kPendingToken, kPendingToken}}) {
    const std::span<const TokenId> recent = scheduler.plan_step()->outputs.at(0).recent;
    EXPECT_EQ(Tokens(recent.begin(), recent.end()), expected);
  }
}

TEST(Scheduler, FreesPagesTakenAheadOnlyWhenTheirStepsAreDone) {
  Rig rig(kOneChat);
  rig.script.play({9});
  const RequestId id = rig.scheduler.add({.prompt = counting(kPageTokens), .stop_tokens = {9}});
  for (int in_flight = kMaxQueuedSteps - 1; in_flight > 0; --in_flight) {
    rig.advance();
    EXPECT_EQ(rig.scheduler.steps_in_flight(), in_flight);
    EXPECT_EQ(rig.scheduler.free_pages(), 30);
  }
  rig.advance();
  EXPECT_EQ(rig.scheduler.free_pages(), 31);
  EXPECT_EQ(rig.outcomes[id].tokens, Tokens{9});
  EXPECT_EQ(rig.outcomes[id].ending, Ending::stop);
}

TEST(Scheduler, PutsRepliesBeforeAPromptInOneStep) {
  Rig rig({.cache = {.pages = 64, .sequences = 3}, .context = 1024}, 1);
  rig.scheduler.add({.prompt = {1, 2}, .max_tokens = 5});
  rig.scheduler.add({.prompt = {3}, .max_tokens = 5});
  rig.advance();
  rig.scheduler.add({.prompt = counting(600, 10), .max_tokens = 1});
  const Step& step = *rig.scheduler.plan_step();
  ASSERT_EQ(step.spans.size(), 3);
  EXPECT_EQ(step.spans[2].tokens.size(), kMaxStepTokens - 2);
  ASSERT_EQ(step.outputs.size(), 2);
  EXPECT_EQ(step.outputs[1].row, 1);
}

TEST(Scheduler, ReusesTheSamePrefixAtAnyQueueDepth) {
  for (const int depth : {1, kMaxQueuedSteps}) {
    Rig rig(kOneChat, depth);
    const Tokens first = counting(100);
    const Tokens reply = plain_reply({.prompt = first, .max_tokens = 5}, kOneChat);
    ASSERT_EQ(rig.run({.prompt = first, .stop_tokens = {reply.back()}}).tokens, reply);
    EXPECT_EQ(rig.run({.prompt = first + reply + Tokens{1, 2}, .max_tokens = 1}).cached, 104);
    EXPECT_EQ(rig.run({.prompt = first, .max_tokens = 1}).cached, 99);
    EXPECT_EQ(rig.run({.prompt = counting(70) + Tokens{1, 2}, .max_tokens = 1}).cached, 70);
  }
}

TEST(Scheduler, KeepsWhatACancelledPromptHasComputed) {
  Rig rig(kOneChat, 1);
  const Request request{.prompt = counting(1500), .max_tokens = 2};
  const RequestId id = rig.scheduler.add(request);
  rig.advance();
  rig.scheduler.cancel(id);
  EXPECT_TRUE(rig.scheduler.idle());
  const Outcome again = rig.run(request);
  EXPECT_EQ(again.cached, kMaxStepTokens);
  EXPECT_EQ(again.tokens, plain_reply(request, kOneChat));
}

TEST(Scheduler, NonFiniteLogitsFailOneRequestAndDropItsCache) {
  constexpr SchedulerLimits kLimits{.cache = {.pages = 8, .sequences = 2}, .context = 256};
  Rig rig(kLimits);
  rig.script.next = [](std::span<const TokenId> visible, const Output&) {
    return visible.front() == 7 && visible.size() == 103 ? kNonFiniteLogits : hash_of(visible);
  };
  const Request healthy{.prompt = {1, 2, 3}, .max_tokens = 20};
  const RequestId failing = rig.scheduler.add({.prompt = counting(100, 7)});
  EXPECT_EQ(rig.run(healthy).tokens, plain_reply(healthy, kLimits));
  EXPECT_EQ(rig.outcomes[failing].ending, Ending::non_finite_logits);
  EXPECT_EQ(rig.outcomes[failing].tokens.size(), 4);
  EXPECT_EQ(rig.scheduler.free_pages(), 7);
  EXPECT_EQ(rig.run({.prompt = counting(100, 7), .max_tokens = 1}).cached, 0);
}

TEST(Scheduler, AWindowRunsInFewerPagesThanItsContext) {
  const SchedulerLimits limits{
      .cache = {.pages = page_quota(4096, 100, 64)}, .context = 4096, .window = 100, .step_tokens = 64};
  ASSERT_EQ(limits.cache.pages, 5);
  Rig rig(limits);
  const Request request{.prompt = counting(1000), .max_tokens = 1000};
  const Tokens reply = rig.run(request).tokens;
  EXPECT_EQ(reply, plain_reply(request, limits));
  EXPECT_EQ(rig.run({.prompt = request.prompt + reply, .max_tokens = 1}).cached, 1999);
  EXPECT_EQ(rig.run(request).cached, 0) << "those pages have been given back";
}

TEST(Scheduler, RefusesWhatCouldNeverRun) {
  Scheduler scheduler({.cache = {.pages = 2}, .context = 1024});
  EXPECT_THROW(scheduler.add({.prompt = {}}), Error);
  EXPECT_THROW(scheduler.add({.prompt = counting(1024)}), Error);
  EXPECT_THROW(scheduler.add({.prompt = counting(100), .max_tokens = 30}), Error);
  EXPECT_TRUE(scheduler.idle());
}

TEST(Scheduler, KeepsAStepWithinItsOutputs) {
  Rig rig({.cache = {.pages = 100, .sequences = 100}, .context = 64});
  std::size_t most = 0;
  rig.script.on_step = [&](const Step& step) { most = std::max(most, step.outputs.size()); };
  for (TokenId token = 0; token < 100; ++token) rig.scheduler.add({.prompt = {token}, .max_tokens = 4});
  rig.drain();
  EXPECT_EQ(most, kMaxStepOutputs);
  ASSERT_EQ(rig.outcomes.size(), 100);
  for (const auto& [id, outcome] : rig.outcomes) EXPECT_EQ(outcome.tokens.size(), 4);
}

// Requests arrive, share prefixes and are cancelled at random, in a cache that cannot hold them all.
TEST(Scheduler, GivesEveryRequestTheReplyThatItHasAlone) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto between = [&](int low, int high) { return std::uniform_int_distribution(low, high)(random); };
    SchedulerLimits limits{
        .context = between(2, 700), .window = between(0, 1) * between(1, 150), .step_tokens = between(1, 90)};
    limits.cache = {.pages = page_quota(limits.context, limits.window, limits.step_tokens) + between(0, 8),
                    .sequences = between(1, 4)};
    Rig rig(limits, between(1, kMaxQueuedSteps));

    std::map<RequestId, Tokens> expected;
    std::vector<RequestId> cancelled;
    std::vector<Tokens> histories{{}};
    for (int arrival = 0; arrival < 12; ++arrival) {
      Request request{.prompt = histories[between(0, static_cast<int>(histories.size()) - 1)],
                      .max_tokens = between(1, 150),
                      .stop_tokens = counting(between(0, 8)),
                      .run_ahead = between(0, 3)};
      request.prompt.resize(std::max(0, static_cast<int>(request.prompt.size()) - between(0, 1) * between(0, 99)));
      for (int added = between(1, 200); added > 0; --added) request.prompt.push_back(between(0, 199));
      request.prompt.resize(std::min<std::size_t>(request.prompt.size(), limits.context - 1));
      const RequestId id = rig.scheduler.add(request);
      expected[id] = plain_reply(request, limits);
      histories.push_back(request.prompt + expected[id]);

      for (int steps = between(0, 80); steps > 0; --steps) rig.advance();
      if (between(0, 3) == 0) rig.scheduler.cancel(cancelled.emplace_back(between(1, static_cast<int>(id))));
    }
    rig.drain();

    for (auto& [id, reply] : expected) {
      const Outcome& outcome = rig.outcomes[id];
      if (std::ranges::count(cancelled, id) > 0 && !outcome.ending) reply.resize(outcome.tokens.size());
      ASSERT_EQ(outcome.tokens, reply) << "request " << id;
    }
    rig.scheduler.reset();
    ASSERT_EQ(rig.scheduler.free_pages(), limits.cache.pages);
  }
}

}  // namespace
}  // namespace scoria
