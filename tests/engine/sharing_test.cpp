// Several requests in one cache: pausing, shared pages and eviction.
#include "engine/host_sampler.hpp"
#include "engine/scheduler_rig.hpp"

namespace scoria::test {
namespace {

constexpr CacheLayout kPlain{.context = 1024};
constexpr CacheLayout kWindowed{.needs = {.whole = true, .window = 100}, .context = 1024, .step_tokens = 64};
constexpr CacheLayout kHybrid{.needs = {.whole = true, .recurrent = true}, .context = 1024};

CacheShape sharing(const CacheLayout& layout, int sequences, int contexts) {
  CacheShape shape = layout.shape(sequences);
  shape.pages = layout.shape(contexts).pages;
  return shape;
}

int cached(Rig& rig, const Tokens& prompt) {
  return cached(rig, {.prompt = prompt, .max_tokens = 3});
}

TEST(SharedCache, RequestsThatEachFitAllFinishAsTheyWouldAlone) {
  for (const CacheLayout& layout : {kPlain, kHybrid}) {
    Rig rig(layout, sharing(layout, 4, 1), kMaxQueuedSteps);
    std::map<RequestId, Request> requests;
    for (TokenId first = 0; first < 4; ++first) {
      const Request request{.prompt = counting(300, first), .max_tokens = 400};
      requests[rig.scheduler.add(request)] = request;
    }
    rig.drain();
    EXPECT_GT(rig.scheduler.occupancy().pauses, 0);
    for (const auto& [id, request] : requests) {
      EXPECT_EQ(rig.outcomes[id].tokens, plain_reply(request, layout));
      EXPECT_EQ(rig.outcomes[id].cached, 0) << "what a pause kept was computed for this request";
    }
  }
}

TEST(SharedCache, RequestsWithNoLimitStillRunTogether) {
  Rig rig(kPlain, sharing(kPlain, 4, 1), kMaxQueuedSteps);
  for (TokenId first = 0; first < 4; ++first) rig.scheduler.add({.prompt = counting(20, first)});
  rig.advance();
  EXPECT_EQ(rig.scheduler.occupancy().running, 4);
}

TEST(SharedCache, RequestsThatArriveTogetherComputeTheirCommonPagesOnce) {
  Rig rig(kPlain, sharing(kPlain, 4, 4), kMaxQueuedSteps);
  int computed = 0;
  rig.on_step = [&](const Step& step) { computed += step.token_count(); };
  std::map<RequestId, Request> requests;
  for (TokenId own = 0; own < 4; ++own) {
    const Request request{.prompt = counting(650) + counting(100, own), .max_tokens = 1};
    requests[rig.scheduler.add(request)] = request;
  }
  rig.drain();
  EXPECT_EQ(computed, 750 + 3 * (750 - 640));
  EXPECT_EQ(rig.scheduler.free_pages(Pool::whole), 64 - 10 - 4 * 2);
  for (const auto& [id, request] : requests) EXPECT_EQ(rig.outcomes[id].tokens, plain_reply(request, kPlain));
}

TEST(SharedCache, SharedPagesCountOnceTowardsAdmission) {
  Rig rig(kPlain, sharing(kPlain, 4, 1), kMaxQueuedSteps);
  for (TokenId own = 0; own < 4; ++own)
    rig.scheduler.add({.prompt = counting(640) + counting(9, own), .max_tokens = 50});
  for (int step = 0; step < 10; ++step) rig.advance();
  EXPECT_EQ(rig.scheduler.occupancy().running, 4);
  rig.drain();
  EXPECT_EQ(rig.scheduler.occupancy().pauses, 0);
}

TEST(SharedCache, AShortPromptOvertakesALongOne) {
  Rig rig(kWindowed, sharing(kWindowed, 2, 2), 1);
  const RequestId first = rig.scheduler.add({.prompt = counting(900), .max_tokens = 1});
  const RequestId second = rig.scheduler.add({.prompt = counting(10, 5), .max_tokens = 1});
  rig.advance();
  EXPECT_TRUE(rig.outcomes[second].ending);
  EXPECT_FALSE(rig.outcomes[first].ending);
}

TEST(SharedCache, ASideRequestWithTheSameSystemPromptLeavesAChatsReply) {
  Rig rig(kPlain, sharing(kPlain, 2, 2), kMaxQueuedSteps);
  const Tokens history = counting(230) + rig.run({.prompt = counting(230), .max_tokens = 500}).tokens;
  EXPECT_EQ(cached(rig, counting(200) + counting(10)), 192);
  EXPECT_EQ(cached(rig, history + counting(10)), 729);
}

TEST(SharedCache, ShortRequestsDoNotEvictALongChat) {
  for (const CacheLayout& layout : {kPlain, kWindowed, kHybrid}) {
    Rig rig(layout, sharing(layout, 3, 2), kMaxQueuedSteps);
    cached(rig, counting(900));
    for (TokenId side = 0; side < 20; ++side) cached(rig, counting(10) + counting(30, 50 + side));
    EXPECT_GE(cached(rig, counting(950)), 900 - kWorthAStep - kSnapshotMargin);
  }
}

TEST(SharedCache, ALongChatThatIsNeverResumedAgesOut) {
  Rig rig(kPlain, sharing(kPlain, 2, 2), kMaxQueuedSteps);
  cached(rig, counting(500));
  for (TokenId side = 1; side < 20; ++side) cached(rig, counting(100, side));
  EXPECT_EQ(cached(rig, counting(500)), 0);
}

TEST(SharedCache, AFullCacheTakesOnlyThePagesThatItNeedsFromAChatsEnd) {
  Rig rig(kPlain, sharing(kPlain, 2, 1), 1);
  cached(rig, counting(1000));
  cached(rig, counting(100, 7));
  EXPECT_EQ(cached(rig, counting(1000)), 1024 - 2 * kPageTokens);
}

TEST(SharedCache, ARequestMayRefuseThePrefixCache) {
  Rig rig(kPlain);
  cached(rig, counting(200));
  EXPECT_EQ(rig.run({.prompt = counting(200), .max_tokens = 1, .max_reused = 0}).cached, 0);
}

// With one slot the prefix would be reused in place, and with more its pages could be shared.
TEST(SharedCache, APrefixIsReusedOnlyUnderItsOwnSalt) {
  for (const CacheLayout& layout : {kPlain, kWindowed, kHybrid}) {
    for (const int slots : {1, 4}) {
      Rig rig(layout, layout.shape(slots), kMaxQueuedSteps);
      const auto cached_under = [&](const char* salt, const Tokens& prompt) {
        return cached(rig, {.prompt = prompt, .max_tokens = 3, .cache_salt = salt});
      };
      EXPECT_EQ(cached_under("a", counting(300)), 0);
      EXPECT_EQ(cached_under("", counting(300)), 0);
      EXPECT_EQ(cached_under("b", counting(200) + counting(100)), 0);
      EXPECT_GE(cached_under("b", counting(200) + counting(100)), 256);
      EXPECT_EQ(cached_under("a", counting(300)) >= 256, slots > 1);
    }
  }
}

// Such a wait would tell it what the other's prompt begins with.
TEST(SharedCache, ARequestDoesNotWaitForThePrefixOfAnotherSalt) {
  for (const auto& [salt, running] : {std::pair("a", 1), std::pair("b", 2)}) {
    Rig rig(kPlain, sharing(kPlain, 2, 2), 1);
    rig.scheduler.add({.prompt = counting(900), .max_tokens = 1, .cache_salt = "a"});
    const RequestId second = rig.scheduler.add({.prompt = counting(900), .max_tokens = 1, .cache_salt = salt});
    rig.advance();
    EXPECT_EQ(rig.scheduler.occupancy().running, running);
    rig.drain();
    EXPECT_EQ(rig.outcomes[second].cached > 0, running == 1);
  }
}

TEST(SharedCache, AScoredPromptGivesEachPositionOnceThoughItIsCachedOrPaused) {
  Rig rig(kPlain, sharing(kPlain, 2, 1), kMaxQueuedSteps);
  cached(rig, counting(400, 1));
  const auto sampler = std::make_shared<HostSampler>(Sampling{}, Steering{.top_logprobs = 0}, nullptr);
  Tokens given;
  rig.on_step = [&](const Step& step) {
    for (const HostRow& row : rig.scheduler.host_rows()) {
      EXPECT_LT(row.output, step.outputs.size());
      if (row.given) given.push_back(*row.given);
    }
  };
  rig.scheduler.add({.prompt = counting(400, 9), .max_tokens = 500});
  const Request request{.prompt = counting(400, 1), .max_tokens = 500, .host_sampler = sampler, .scores_prompt = true};
  EXPECT_EQ(rig.run(request).tokens, plain_reply(request, kPlain));
  EXPECT_GT(rig.scheduler.occupancy().pauses, 0);
  EXPECT_EQ(given, counting(399, 2));
}

}  // namespace
}  // namespace scoria::test
