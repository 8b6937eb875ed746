// The runner and the token loop, on the CPU back end's real arithmetic.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <scoria/error.hpp>

#include "backends/cpu/cpu_backend.hpp"
#include "engine/complete_from_cache.hpp"
#include "engine/host_sampler.hpp"
#include "engine/load.hpp"
#include "engine/prefix_device.hpp"
#include "engine/scripted_backend.hpp"
#include "engine/token_pass.hpp"
#include "models/tiny_model.hpp"

namespace scoria {
namespace {

using test::TinyModel;
using Tokens = std::vector<TokenId>;

constexpr int kContext = 400;
constexpr Sampling kVaried{.settings = {.temperature = 0.9F, .top_k = 30, .repeat_penalty = 1.3F, .seed = 7},
                           .penalty_length = 20};

// The CPU runs inside submit(), but keeps the results of as many steps as any device.
class DeepQueue final : public Backend {
 public:
  explicit DeepQueue(std::unique_ptr<Backend> inner) : inner_(std::move(inner)) {}

  int queue_depth() const override { return kMaxQueuedSteps; }
  std::string description() const override { return inner_->description(); }
  std::unique_ptr<Program> compile(const Plan& plan) override { return inner_->compile(plan); }
  std::span<const TokenId> wait(Ticket ticket) override { return inner_->wait(ticket); }
  MemoryUse memory_use() const override { return inner_->memory_use(); }

 private:
  std::unique_ptr<Backend> inner_;
};

struct Layout {
  Placement placement;
  int sequences = 1;
  int step_tokens = kMaxStepTokens;
  Logits logits = Logits::sampled_only;
};

Generator on_cpu(const TinyModel& tiny, const Layout& layout = {}) {
  Model model(tiny.checkpoint(), kContext);
  CacheLayout cache_layout = cache_layout_of(model);
  cache_layout.step_tokens = layout.step_tokens;
  const CacheShape cache = cache_layout.shape(layout.sequences);
  std::vector<Site> sites(layout.placement.sites());
  for (Site& site : sites) {
    site.backend =
        std::make_unique<DeepQueue>(cpu::make_backend({.cache = cache, .precision = Precision::exact, .threads = 1}));
  }
  return {Runner({std::move(model), layout.placement, layout.logits}, std::move(sites)), cache_layout, cache};
}

Tokens random_tokens(int count, unsigned seed) {
  std::mt19937 random(seed);
  Tokens tokens(count);
  for (TokenId& token : tokens) token = static_cast<TokenId>(random() % 256);
  return tokens;
}

class AnyFamily : public testing::TestWithParam<std::string> {
 protected:
  const TinyModel tiny_{{.type = GetParam(), .context = kContext, .window = GetParam() == "mistral" ? 40 : 0}};
  const Request request_{.prompt = random_tokens(230, 1), .sampling = kVaried, .max_tokens = 50};
  const Tokens reply_ = on_cpu(tiny_).complete(
      {.prompt = request_.prompt, .sampling = kVaried, .max_tokens = request_.max_tokens, .run_ahead = 0});
};

INSTANTIATE_TEST_SUITE_P(Generator, AnyFamily, testing::Values("llama", "mistral", "gpt2", "qwen3_5_text"),
                         [](const auto& instance) { return instance.param; });

TEST_P(AnyFamily, RunningAheadChangesNothing) {
  ASSERT_EQ(reply_.size(), 50);
  EXPECT_EQ(on_cpu(tiny_).complete(request_), reply_);
}

TEST_P(AnyFamily, TheSeedChangesTheReply) {
  Request request = request_;
  request.sampling.settings.seed = 8;
  EXPECT_NE(on_cpu(tiny_).complete(request), reply_);
}

TEST_P(AnyFamily, ChunksChangeNothing) {
  for (const int chunk : {1, 17}) EXPECT_EQ(on_cpu(tiny_, {.step_tokens = chunk}).complete(request_), reply_);
}

TEST_P(AnyFamily, ACachedPrefixChangesNothing) {
  Generator generator = on_cpu(tiny_);
  Request earlier = request_;
  earlier.prompt.resize(150);
  generator.complete(earlier);
  EXPECT_EQ(test::complete_from_cache(generator, request_, 150 - kSnapshotMargin), reply_);
}

// As in a chat: each prompt repeats the one before and its reply, or rewrites the end of it as a template does.
TEST_P(AnyFamily, LaterTurnsReplyAsAColdRunDoes) {
  for (const int chunk : {17, kMaxStepTokens}) {
    Generator generator = on_cpu(tiny_, {.step_tokens = chunk, .logits = Logits::readable});
    Request turn{.prompt = random_tokens(150, 2), .sampling = kVaried, .max_tokens = 20};
    Tokens reply = generator.complete(turn);
    for (const int rewritten : {3, 0, kSnapshotMargin}) {
      const int reused = static_cast<int>(turn.prompt.size()) - 2 * kWorthAStep;
      turn.prompt.resize(turn.prompt.size() - rewritten);
      for (const Tokens& more : {reply, random_tokens(45, 3)}) std::ranges::copy(more, back_inserter(turn.prompt));
      reply = test::complete_from_cache(generator, turn, reused);
      SCOPED_TRACE(fmt::format("in chunks of {}, {} rewritten", chunk, rewritten));
      Generator cold = on_cpu(tiny_, {.logits = Logits::readable});
      EXPECT_EQ(reply, cold.complete(turn));
      EXPECT_EQ(generator.runner().read_logits(), cold.runner().read_logits());
    }
  }
}

TEST_P(AnyFamily, NeighboursInTheBatchChangeNothing) {
  Generator generator = on_cpu(tiny_, {.sequences = 3, .step_tokens = 64});
  generator.start({.prompt = random_tokens(5, 2), .max_tokens = 30});
  const RequestId id = generator.start(request_);
  generator.start({.prompt = random_tokens(90, 3), .max_tokens = 60});
  std::map<RequestId, Tokens> replies;
  while (!generator.idle()) {
    for (const Update& update : generator.advance()) replies[update.request].push_back(update.token);
  }
  EXPECT_EQ(replies[id], reply_);
}

TEST_P(AnyFamily, PlacementChangesNothing) {
  const auto logits = [&](const Placement& placement) {
    Generator generator = on_cpu(tiny_, {.placement = placement, .logits = Logits::readable});
    generator.complete(request_);
    return generator.runner().read_logits();
  };
  const std::vector<float> whole = logits({});
  ASSERT_EQ(whole.size(), TinyModel::kVocabulary);
  for (const Placement& placement : std::vector<Placement>{{.cuts = {1}},
                                                           {.cuts = {0, 2, 3}},
                                                           {.host_embedding = true},
                                                           {.cuts = {2}, .host_layers = 1},
                                                           {.host_layers = 3}}) {
    EXPECT_EQ(on_cpu(tiny_, {.placement = placement, .step_tokens = 100}).complete(request_), reply_);
    EXPECT_EQ(logits(placement), whole);
  }
}

TEST_P(AnyFamily, APassGivesTheLogitsThatTheLoopSamplesFrom) {
  Generator generator = on_cpu(tiny_, {.step_tokens = 100, .logits = Logits::readable});
  const auto all_logits = [&](int skipped, int chunk) {
    TokenPass pass(generator, request_.prompt);
    pass.skip_to(skipped);
    std::vector<float> all;
    while (!pass.done()) std::ranges::copy(pass.next_logits(chunk), std::back_inserter(all));
    return all;
  };
  const std::vector<float> one_by_one = all_logits(0, 1);
  ASSERT_EQ(one_by_one.size(), request_.prompt.size() * TinyModel::kVocabulary);
  EXPECT_EQ(all_logits(0, 100), one_by_one);
  EXPECT_TRUE(std::ranges::equal(all_logits(150, 7), std::span(one_by_one).last(80 * TinyModel::kVocabulary)));

  generator.complete({.prompt = request_.prompt, .max_tokens = 1});
  EXPECT_TRUE(std::ranges::equal(generator.runner().read_logits(), std::span(one_by_one).last(TinyModel::kVocabulary)));
}

TEST(TokenPass, KeepsPoolsStateAndAnglesRightWhenChunksRunAgain) {
  constexpr int kLength = 3000;
  constexpr CacheLayout kLayout{.needs = {.whole = true, .window = 70, .recurrent = true}, .context = kLength};
  const Tokens tokens = random_tokens(kLength, 1);
  std::vector<test::Prefix> expected{test::Prefix{}.then(tokens[0])};
  for (int position = 1; position < kLength; ++position) expected.push_back(expected.back().then(tokens[position]));

  test::PrefixDevice device(kLayout.needs, kLayout.shape(1));
  std::vector<test::Prefix> outputs;
  test::Script script{.on_step = [&](const Step& step) {
    device.run(step);
    for (const Output& output : step.outputs) outputs.push_back(device.rows[output.row]);
  }};
  script.play({});
  const TinyModel tiny({.context = 2 * kLength});
  CacheLayout layout = kLayout;
  for (const int long_rope_after : {kLength, kLength - 1}) {
    layout.long_rope_after = long_rope_after;
    Generator generator = test::scripted_generator(script, Model(tiny.checkpoint(), 2 * kLength), layout);
    outputs.clear();
    for (TokenPass pass(generator, tokens); !pass.done();) pass.next_logits(kMaxStepTokens);
    for (test::Prefix& prefix : expected) prefix.rope_shift = long_rope_after == kLength ? 0 : long_rope_after;
    EXPECT_TRUE(outputs == expected) << long_rope_after;
  }
}

TEST(TokenPass, RefusesWhatLiesPastItsEnd) {
  Generator generator = on_cpu(TinyModel(), {.logits = Logits::readable});
  const Tokens tokens(kContext + 1);
  EXPECT_THROW(TokenPass(generator, tokens), Error);
  TokenPass pass(generator, std::span(tokens).first(3));
  pass.next_logits();
  EXPECT_THROW(pass.next_logits(), Error);
}

TEST(Runner, RefusesCutsOutOfOrderOrPastTheLayers) {
  EXPECT_THROW(on_cpu(TinyModel(), {.placement = {.cuts = {2, 1}}}), Error);
  EXPECT_THROW(on_cpu(TinyModel(), {.placement = {.cuts = {1}, .host_layers = 2}}), Error);
  EXPECT_THROW(on_cpu(TinyModel(), {.placement = {.cuts = {TinyModel::kLayers + 1}}}), Error);
}

TEST(Runner, KeepsLogitsOnlyWhenAsked) {
  Generator generator = on_cpu(TinyModel());
  generator.complete({.prompt = {1}, .max_tokens = 1});
  EXPECT_THROW(generator.runner().read_logits(), Error);
}

TEST(Runner, BuildsTheDecodingProgramAtLoadAndEachOtherOnce) {
  test::Script script;
  Generator generator = load_generator(TinyModel().checkpoint(), scripted_device(script), 1000);
  EXPECT_EQ(script.compiled, (std::vector<StepShape>{{1, 1, 256}}));
  script.play({});
  for (const int prompt : {3, 520, 600, 65, 2}) {
    generator.reset();
    generator.complete({.prompt = random_tokens(prompt, 1), .max_tokens = 3});
  }
  EXPECT_EQ(script.compiled,
            (std::vector<StepShape>{
                {1, 1, 256}, {4, 1, 256}, {512, 0, 1000}, {8, 1, 1000}, {1, 1, 1000}, {128, 1, 1000}, {2, 1, 256}}));
}

TEST(Generator, MovesToTheReplacementOfADeviceThatFailsItsSelfCheck) {
  for (const bool loads : {true, false}) {
    test::Script wrong;
    test::Script sound;
    sound.play({'a', 'b'});
    std::promise<std::shared_ptr<const Device>> verdict;
    verdict.set_value(std::make_shared<Device>(scripted_device(sound)));
    Device device = scripted_device(wrong);
    device.replacement = verdict.get_future();
    if (!loads) device.open = [](const CacheShape&) -> std::unique_ptr<Backend> { throw Error(ErrorKind::device, ""); };
    EXPECT_EQ(load_generator(TinyModel().checkpoint(), device, 100).complete({.prompt = {1}, .max_tokens = 2}),
              (Tokens{'a', 'b'}));
  }
}

// Only the device suppresses the likeliest token here, which tells the two draws apart.
TEST(Generator, ByRoleTheDeviceDrawsUnlessTheHostSteers) {
  const TinyModel tiny;
  const Request request{.prompt = {1, 2, 3}, .max_tokens = 1};
  const Tokens likeliest = on_cpu(tiny).complete(request);
  Device device = select_device({.backend = EngineOptions::Backend::cpu, .deterministic = true});
  device.is_gpu = true;
  Generator generator =
      load_generator(tiny.checkpoint(), device, kContext, Logits::readable, {.suppressed_tokens = likeliest});
  const auto steered = [&](const Steering& steering) {
    Request own = request;
    own.host_sampler = std::make_shared<HostSampler>(own.sampling, steering, nullptr);
    return generator.complete(own);
  };
  EXPECT_NE(generator.complete(request), likeliest);
  EXPECT_EQ(steered({.top_logprobs = 1}), generator.complete(request));
  EXPECT_EQ(steered({.presence_penalty = 1, .top_logprobs = 1}), likeliest);
}

TEST(Generator, RefusesATokenThatTheModelLacks) {
  EXPECT_THROW(on_cpu(TinyModel()).start({.prompt = {TinyModel::kVocabulary}}), Error);
  EXPECT_THROW(on_cpu(TinyModel()).start({.prompt = {kPendingToken}}), Error);
}

}  // namespace
}  // namespace scoria
