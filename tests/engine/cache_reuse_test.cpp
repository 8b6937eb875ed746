// What a later prompt finds in the cache: pages of both pools, recurrent state, and RoPE angles.
#include <random>

#include "engine/scheduler_rig.hpp"

namespace scoria::test {
namespace {

constexpr CacheLayout kDense{.context = 2048};
constexpr CacheLayout kHybrid{.needs = {.whole = true, .recurrent = true}, .context = 2048};
constexpr CacheLayout kLongRope{.context = 2048, .long_rope_after = 100};

int cached(Rig& rig, const Tokens& prompt) {
  return cached(rig, {.prompt = prompt, .max_tokens = 1});
}

// The number is the device's queue depth.
class Reuse : public testing::TestWithParam<int> {
 protected:
  // Returns the prompt and a reply of `count` tokens, the last of which stops it.
  static Tokens chat(Rig& rig, const Tokens& prompt, int count) {
    const Tokens reply = plain_reply({.prompt = prompt, .max_tokens = count}, rig.scheduler.layout());
    EXPECT_EQ(rig.run({.prompt = prompt, .stop_tokens = {reply.back()}}).tokens, reply);
    return prompt + reply;
  }
};

INSTANTIATE_TEST_SUITE_P(AtAnyQueueDepth, Reuse, testing::Values(1, kMaxQueuedSteps));

TEST_P(Reuse, PagesServeAnyCommonPrefix) {
  Rig rig(kDense, GetParam());
  EXPECT_EQ(cached(rig, chat(rig, counting(100), 5) + Tokens{1, 2}), 104);
  EXPECT_EQ(cached(rig, counting(100)), 99);
  EXPECT_EQ(cached(rig, counting(70) + Tokens{1, 2}), 70);
}

TEST_P(Reuse, AWindowRunsInFewerPagesThanItsContext) {
  for (const bool whole : {false, true}) {
    const CacheLayout layout{.needs = {.whole = whole, .window = 100}, .context = 4096, .step_tokens = 64};
    ASSERT_EQ(layout.shape(1).pages.window, 5);
    ASSERT_EQ(layout.shape(1).pages.whole, whole ? 64 : 0);
    Rig rig(layout, GetParam());
    const Request request{.prompt = counting(1000), .max_tokens = 1000};
    EXPECT_EQ(cached(rig, request), 0);
    EXPECT_EQ(cached(rig, request.prompt + plain_reply(request, layout)), 1999);
    EXPECT_EQ(cached(rig, request), 0) << "those pages have been given back";
  }
}

// The stop comes at the end of the fifth page. Only a device that runs ahead takes a sixth, in place of the first.
TEST_P(Reuse, APageThatRunningAheadMayTakeIsLost) {
  Rig rig({.needs = {.window = 100}, .context = 4096, .step_tokens = 64}, GetParam());
  chat(rig, counting(5 * kPageTokens), 1);
  EXPECT_EQ(cached(rig, counting(163)), 0);
}

TEST_P(Reuse, AWindowCutsNoChunkShort) {
  for (const int chunk : {kCpuStepTokens, kMaxStepTokens}) {
    Rig rig({.needs = {.window = 100}, .context = 7 * chunk, .step_tokens = chunk}, GetParam());
    std::vector<int> sizes;
    rig.on_step = [&](const Step& step) { sizes.push_back(step.token_count()); };
    cached(rig, counting(6 * chunk));
    EXPECT_EQ(sizes, std::vector(6, chunk));
  }
}

TEST(WindowPool, HoldsOneLongChunkAndNoMoreThanTheContext) {
  const auto pages = [](int context) {
    return CacheLayout{.needs = {.window = 1024}, .context = context, .step_tokens = 2048}.shape(1).pages.window;
  };
  EXPECT_EQ(pages(8192), (1024 + 2048) / kPageTokens + 1);
  EXPECT_EQ(pages(640), 10);
}

TEST_P(Reuse, StateResumesFromBeforeTheEndOfThePrompt) {
  Rig rig(kHybrid, GetParam());
  const Tokens history = chat(rig, counting(100), 5);
  EXPECT_EQ(cached(rig, history + Tokens{1, 2}), 92) << "the reply has overwritten the live state";
  EXPECT_EQ(cached(rig, counting(100)), 92);
  const Tokens rendered_anew = counting(95) + counting(105, 1);
  EXPECT_EQ(cached(rig, rendered_anew), 92);
  EXPECT_EQ(cached(rig, rendered_anew), 192);
  EXPECT_EQ(cached(rig, counting(95) + counting(96, 1) + Tokens{0, 0}), 0);
}

TEST_P(Reuse, StateThatNoStepCanHavePassedIsKept) {
  Rig rig(kHybrid, GetParam());
  const Request request{.prompt = counting(100), .max_tokens = 5};
  EXPECT_EQ(cached(rig, request.prompt + rig.run(request).tokens), 104);
}

TEST_P(Reuse, ASnapshotGetsAStepOnlyWhereItGains) {
  struct Case {
    const char* why;
    int earlier_prompt;
    int prompt;
    std::vector<int> steps;
    int snapshot;
  };
  const std::vector<Case> cases{
      {"a short prompt", 0, 39, {39}, 0},
      {"just long enough", 0, 40, {32, 8}, 32},
      {"a chunk ends near", 0, 540, {512, 28}, 512},
      {"no chunk ends near", 0, 600, {512, 80, 8}, 592},
      {"a snapshot is near", 100, 120, {28}, 92},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.why);
    Rig rig(kHybrid, GetParam());
    if (each.earlier_prompt > 0) chat(rig, counting(each.earlier_prompt), 1);
    std::vector<int> steps;
    rig.on_step = [&](const Step& step) { steps.push_back(step.token_count()); };
    cached(rig, counting(each.prompt));
    EXPECT_EQ(steps, each.steps);
    EXPECT_EQ(cached(rig, counting(each.prompt)), each.snapshot);
  }
}

TEST_P(Reuse, StateAloneNeedsNoPages) {
  constexpr CacheLayout kRecurrent{.needs = {.recurrent = true}, .context = 2048};
  const CacheShape shape = kRecurrent.shape(1);
  EXPECT_EQ(shape.pages.whole + shape.pages.window, 0);
  Rig rig(kRecurrent, GetParam());
  EXPECT_EQ(cached(rig, chat(rig, counting(700), 5)), 692);
}

TEST_P(Reuse, ACancelledPromptKeepsWhatItHasQueued) {
  for (CacheLayout layout : {kDense, kHybrid}) {
    layout.step_tokens = 100;
    Rig rig(layout, GetParam());
    const RequestId id = rig.scheduler.add({.prompt = counting(1500)});
    rig.advance();
    rig.scheduler.cancel(id);
    EXPECT_EQ(cached(rig, counting(1500)), GetParam() * 100);
  }
}

TEST_P(Reuse, NonFiniteLogitsSpoilTheSnapshotToo) {
  Rig rig(kHybrid, GetParam());
  rig.device.next = [](const Prefix& prefix) { return prefix.length == 103 ? kNonFiniteLogits : prefix.next_token(); };
  EXPECT_EQ(rig.run({.prompt = counting(100)}).ending, Ending::non_finite_logits);
  EXPECT_EQ(cached(rig, counting(100)), 0);
}

TEST_P(Reuse, AReplyThatGrowsLongIsComputedAgain) {
  Rig rig(kLongRope, GetParam());
  std::vector<std::array<int, 3>> spans;  // first position, tokens, shift
  rig.on_step = [&](const Step& step) {
    spans.push_back({step.spans[0].first_position, step.token_count(), step.spans[0].rope_shift});
  };
  cached(rig, {.prompt = counting(99), .max_tokens = 4});
  EXPECT_EQ(spans, (std::vector<std::array<int, 3>>{{0, 99, 0}, {99, 1, 0}, {0, 101, 100}, {101, 1, 100}}));
}

TEST_P(Reuse, APrefixServesOnlyItsOwnAngles) {
  Rig rig(kLongRope, GetParam());
  chat(rig, counting(100), 1);
  EXPECT_EQ(cached(rig, counting(100)), 99);
  EXPECT_EQ(cached(rig, counting(101)), 0);
  EXPECT_EQ(cached(rig, counting(150)), 101);
  EXPECT_EQ(cached(rig, counting(100)), 0);
}

// Makes up models, and requests that share prefixes.
class Traffic {
 public:
  explicit Traffic(unsigned seed) : random_(seed) {
    layout = {.needs = {.whole = sometimes(), .window = sometimes() ? between(2, 150) : 0, .recurrent = sometimes()},
              .context = between(2, 700),
              .long_rope_after = sometimes() ? between(1, 400) : 0,
              .step_tokens = between(1, 90)};
    if (layout.needs.window == 0 && !layout.needs.recurrent) layout.needs.whole = true;
  }

  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  bool sometimes() { return between(0, 1) == 1; }

  Request next_request(bool is_long = false) {
    Request request{.prompt = histories_[sometimes() ? histories_.size() - 1 : random_() % histories_.size()],
                    .max_tokens = between(1, sometimes() ? 150 : 5),
                    .stop_tokens = counting(between(0, 8)),
                    .run_ahead = between(0, 3)};
    if (is_long) {
      request.max_tokens = between(100, 400);
      request.stop_tokens.clear();
    }
    const int kept = static_cast<int>(request.prompt.size()) - (sometimes() ? between(0, 150) : 0);
    request.prompt.resize(std::max(0, kept));
    for (int added = between(1, sometimes() ? 200 : 9); added > 0; --added) request.prompt.push_back(between(0, 199));
    request.prompt.resize(std::min<std::size_t>(request.prompt.size(), layout.context - 1));
    histories_.push_back(request.prompt + plain_reply(request, layout));
    return request;
  }

  CacheLayout layout;

 private:
  std::mt19937 random_;
  std::vector<Tokens> histories_{{}};
};

// Requests arrive and are cancelled at random, in a cache that cannot hold them all.
void expect_plain_replies_in_traffic(bool by_role, unsigned seeds, int least_resumed_states) {
  int resumed_states = 0;
  std::uint64_t pauses = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    Traffic traffic(seed);
    traffic.layout.by_role = by_role;
    traffic.layout.step_tokens = traffic.layout.chunk_for(traffic.layout.step_tokens);
    const bool is_crowded = seed % 3 == 0;
    if (is_crowded) traffic.layout.context = 900;
    CacheShape shape = traffic.layout.shape(traffic.between(1, 4) + (is_crowded ? 3 : 0));
    for (const Pool pool : kPools) shape.pages[pool] = traffic.layout.shape(1).pages[pool] + traffic.between(0, 8);
    Rig rig(traffic.layout, shape, traffic.between(1, kMaxQueuedSteps));

    std::map<RequestId, Tokens> expected;
    std::set<RequestId> cancelled;
    for (int arrival = 0; arrival < 12; ++arrival) {
      const Request request = traffic.next_request(is_crowded);
      const RequestId id = rig.scheduler.add(request);
      expected[id] = plain_reply(request, traffic.layout);
      for (int steps = traffic.between(0, traffic.sometimes() ? 80 : 4); steps > 0; --steps) rig.advance();
      if (traffic.between(0, 2) == 0) {
        rig.scheduler.cancel(*cancelled.insert(traffic.sometimes() ? id : traffic.between(1, arrival + 1)).first);
      }
    }
    rig.drain();

    for (auto& [id, reply] : expected) {
      const Outcome& outcome = rig.outcomes[id];
      if (cancelled.contains(id) && !outcome.ending) reply.resize(outcome.tokens.size());
      ASSERT_EQ(outcome.tokens, reply) << "request " << id;
      if (traffic.layout.needs.recurrent && outcome.cached > 0) ++resumed_states;
    }
    pauses += rig.scheduler.occupancy().pauses;
    rig.scheduler.reset();
    for (const Pool pool : kPools) ASSERT_EQ(rig.scheduler.free_pages(pool), shape.pages[pool]);
  }
  EXPECT_GT(resumed_states, least_resumed_states) << "the traffic no longer tests reuse";
  EXPECT_GT(pauses, seeds / 6) << "the traffic no longer fills the cache";
}

TEST(RandomTraffic, EverySpanReadsItsOwnPrefix) {
  expect_plain_replies_in_traffic(false, 600, 100);
}

TEST(RandomTraffic, ByRoleEveryTokenGetsTheArithmeticOfAColdRun) {
  expect_plain_replies_in_traffic(true, 300, 0);
}

TEST(RandomTraffic, AChatReusesAsMuchOnEveryDevice) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Traffic traffic(seed);
    Rig shallow(traffic.layout, 1);
    Rig deep(traffic.layout, kMaxQueuedSteps);
    for (int turn = 0; turn < 12; ++turn) {
      const Request request = traffic.next_request();
      ASSERT_EQ(shallow.run(request).cached, deep.run(request).cached) << "turn " << turn;
    }
  }
}

}  // namespace
}  // namespace scoria::test
