// Drafts in the scheduler, how long they are chosen to be, and what n-grams guess.
#include <gmock/gmock.h>

#include <random>

#include "engine/drafting/draft_lengths.hpp"
#include "engine/drafting/sources.hpp"
#include "engine/scheduler_rig.hpp"
#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria {
namespace {

using test::Tokens;
using testing::Each;

// Drafts of any length, which go wrong anywhere or nowhere.
class DraftingRig : public test::Rig {
 public:
  DraftingRig(const CacheLayout& layout, const CacheShape& cache, unsigned seed)
      : Rig(layout, cache, 1), random_(seed) {
    on_step = [this](const Step& /*step*/) {
      for (const Share& share : scheduler.shares()) guess(share);
    };
  }

  void add(const Request& request) {
    truths[scheduler.add(request)] = {request.prompt.size(), test::plain_reply(request, scheduler.layout())};
  }

  void advance_with_drafts() {
    for (Sequence* reply : scheduler.replies()) reply->wanted_draft = static_cast<int>(random_() % (kMaxDraft + 1));
    advance();
  }

  std::map<RequestId, std::pair<std::size_t, Tokens>> truths;  // the prompt's length, and the reply
  int guessed = 0;

 private:
  void guess(const Share& share) {
    const auto& [prompt, reply] = truths.at(share.sequence->job.id);
    std::size_t index = share.sequence->known - prompt;
    for (TokenId& token : share.draft()) token = index < reply.size() && random_() % 8 != 0 ? reply[index++] : 199;
    guessed += share.drafted;
  }

  std::mt19937 random_;
};

TEST(Drafts, ChangeNoReply) {
  const std::vector<CacheNeeds> kinds{{.whole = true},
                                      {.window = 70},
                                      {.whole = true, .window = 21},
                                      {.whole = true, .recurrent = true},
                                      {.recurrent = true}};
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    CacheLayout layout{.needs = kinds[seed % kinds.size()],
                       .context = 400,
                       .long_rope_after = seed % 7 == 0 ? 200 : 0,
                       .by_role = below(2) == 0,
                       .lanes = 1 + below(2)};
    layout.step_tokens = layout.chunk_for(1 + below(100));
    CacheShape cache = layout.shape(1 + below(6));
    cache.pages = layout.shape(1 + below(2)).pages;  // so that replies pause
    DraftingRig rig(layout, cache, seed);
    for (int request = 0; request < 6; ++request) {
      Tokens prompt = test::counting(1 + below(280));
      for (TokenId& token : prompt) token %= 200;
      rig.add({.prompt = prompt, .max_tokens = 1 + below(150), .stop_tokens = {below(200)}});
      for (int steps = below(12); steps > 0; --steps) rig.advance_with_drafts();
    }
    while (!rig.scheduler.idle()) rig.advance_with_drafts();
    for (const auto& [id, truth] : rig.truths) ASSERT_EQ(rig.outcomes[id].tokens, truth.second);
    EXPECT_TRUE(rig.guessed > 0 || layout.step_tokens == 1);
  }
}

TEST(Drafts, LeaveOnlyRightTokensForTheNextTurn) {
  const CacheLayout layout{.context = 400};
  DraftingRig rig(layout, layout.shape(1), 1);
  const Request first{.prompt = test::counting(50), .max_tokens = 60};
  rig.add(first);
  while (!rig.scheduler.idle()) rig.advance_with_drafts();
  const Request second{.prompt = test::operator+(first.prompt, rig.outcomes[1].tokens), .max_tokens = 20};
  rig.add(second);
  while (!rig.scheduler.idle()) rig.advance_with_drafts();
  EXPECT_EQ(rig.outcomes[2].tokens, test::plain_reply(second, layout));
  EXPECT_EQ(rig.outcomes[2].cached, 109);
}

TEST(Lanes, RepliesAreSpreadOverTheStepsInFlight) {
  const CacheLayout layout{.context = 100, .lanes = 3};
  test::Rig rig(layout, layout.shape(6), layout.lanes);
  for (int request = 0; request < 6; ++request) {
    rig.scheduler.add({.prompt = test::counting(10, request), .max_tokens = 50, .run_ahead = 0});
  }
  for (int step = 0; step < 5; ++step) rig.advance();
  rig.on_step = [&](const Step& step) {
    EXPECT_EQ(step.spans.size(), 2);
    EXPECT_EQ(rig.scheduler.steps_in_flight(), 3);
  };
  for (int step = 0; step < 30; ++step) rig.advance();
  for (const auto& [id, outcome] : rig.outcomes) EXPECT_GE(outcome.tokens.size(), 10);
}

Prospect steady(float chance) {
  Prospect prospect{.tokens = kMaxDraft};
  prospect.chances.fill(chance);
  return prospect;
}

int length_for(float chance, const DraftCosts& costs) {
  return choose_draft_lengths(std::array{steady(chance)}, costs).front();
}

TEST(DraftLengths, FollowTheChancesAndTheCosts) {
  const auto linear = [](int tokens) { return 0.75 + 0.25 * tokens; };
  // (1 - p^(k+1)) / (1 - p) tokens for 1 + k / 4 steps is largest at these k.
  EXPECT_EQ(length_for(0.3F, {linear}), 0);
  EXPECT_EQ(length_for(0.5F, {linear}), 1);
  EXPECT_EQ(length_for(0.8F, {linear}), 3);
  EXPECT_EQ(length_for(1, {linear}), kMaxDraft);
  EXPECT_EQ(length_for(0.8F, {.step = linear, .guess = 0.5}), 0);
  EXPECT_EQ(length_for(0.5F, {.step = linear, .repeats_right = true}), 0);
}

TEST(DraftLengths, SpareRowsGoToTheLikeliestGuesses) {
  const DraftCosts tiles{[](int tokens) { return tokens <= 8 ? 1.0 : 10.0; }};
  const DraftLengths lengths = choose_draft_lengths(std::array{steady(0.1F), steady(0.9F), Prospect{}}, tiles);
  EXPECT_THAT(std::span(lengths).first(3), testing::ElementsAre(0, 5, 0));
  EXPECT_THAT(choose_draft_lengths(std::vector(8, steady(1)), tiles), Each(0));
}

// A device whose reply is given.
class Ngrams : public testing::Test {
 protected:
  DraftCounts reply_with(const Tokens& prompt, const Tokens& reply) {
    const Tokens whole = test::operator+(prompt, reply);
    script_.next = [&](std::span<const TokenId> visible, const Output&) { return whole.at(visible.size()); };
    script_.cost_per_token = 0.1;
    Generator generator = test::scripted_generator(script_, Model(tiny_.checkpoint(), 512), {.context = 512});
    generator.speculate(make_ngram_drafter());
    generator.start({.prompt = prompt, .max_tokens = static_cast<int>(reply.size())});
    Tokens got;
    DraftCounts counts;
    while (!generator.idle()) {
      for (const Update& update : generator.advance()) {
        got.push_back(update.token);
        counts = update.drafts;
      }
    }
    EXPECT_EQ(got, reply);
    return counts;
  }

  test::Script script_;
  const test::TinyModel tiny_{{.context = 512}};
};

TEST_F(Ngrams, ACopyWithEditsIsMostlyGuessed) {
  Tokens edited = test::counting(200);
  edited[50] = 250;
  edited.erase(edited.begin() + 120, edited.begin() + 130);
  EXPECT_GT(reply_with(test::counting(200), edited).accepted, 160);
}

TEST_F(Ngrams, ARepeatMayOverlapItself) {
  EXPECT_GT(reply_with({1, 2, 3}, Tokens(200, 7)).accepted, 170);
}

TEST_F(Ngrams, NewTextGetsNoDraftAndKeepsTheQueueFull) {
  int pending = 0;
  script_.on_step = [&](const Step& step) { pending += step.spans.front().tokens.front() == kPendingToken ? 1 : 0; };
  EXPECT_EQ(reply_with(test::counting(50), test::counting(200, 50)).drafted, 0);
  EXPECT_EQ(pending, 199);
}

TEST_F(Ngrams, RepeatsThatNeverGoOnAreSoonIgnored) {
  Tokens reply;
  for (TokenId fresh = 100; fresh < 180; ++fresh) reply.insert(reply.end(), {fresh, 1, 2, 3});
  const DraftCounts counts = reply_with({9}, reply);
  EXPECT_LE(counts.misses, 5);
}

}  // namespace
}  // namespace scoria
