// The steps that the benchmark times are those that llama-bench does.
#include "api/benchmark.hpp"

#include <gtest/gtest.h>

#include <set>
#include <tuple>

#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {
namespace {

using Steps = std::vector<std::tuple<int, int, int>>;  // first position, tokens, outputs

Steps steps_of(const BenchmarkOptions& options, const CacheNeeds& needs = {.whole = true}) {
  Steps steps;
  Script script{.next = [](std::span<const TokenId>, const Output&) { return TinyModel::kEos; },
                .on_step =
                    [&](const Step& step) {
                      steps.emplace_back(step.spans.at(0).first_position, step.token_count(), step.outputs.size());
                    }};
  constexpr int kContext = 2048;
  Generator generator =
      scripted_generator(script, Model(TinyModel().checkpoint(), kContext), {.needs = needs, .context = kContext});
  run_tests(generator, options);
  return steps;
}

TEST(Benchmark, EachPrefillStartsFromAnEmptyCache) {
  EXPECT_EQ(steps_of({.decode = 0, .repetitions = 2}), Steps(3, {0, 512, 1}));
}

TEST(Benchmark, DecodingTakesAStepATokenAndIgnoresEos) {
  EXPECT_EQ(steps_of({.prefill = {0}, .decode = 3, .repetitions = 1}),
            (Steps{{0, 1, 1}, {1, 1, 1}, {2, 1, 1}, {0, 1, 1}, {1, 1, 1}, {2, 1, 1}}));
}

// The steps at positions 0 and 99 restore the depth, outside the timed part.
TEST(Benchmark, EachRunStartsAtTheDepth) {
  EXPECT_EQ(steps_of({.prefill = {20}, .decode = 0, .depth = {100}, .repetitions = 1}),
            (Steps{{0, 100, 1}, {100, 20, 1}, {99, 1, 1}, {100, 20, 1}}));
}

constexpr CacheNeeds kHybrid{.whole = true, .recurrent = true};

TEST(Benchmark, ARecurrentPrefillPaysForItsSnapshot) {
  EXPECT_EQ(steps_of({.decode = 0, .repetitions = 1}, kHybrid),
            (Steps{{0, 504, 0}, {504, 8, 1}, {0, 504, 0}, {504, 8, 1}}));
}

// The steps at positions 0 and 92 restore the depth.
TEST(Benchmark, ARecurrentRunStartsAtTheDepthToo) {
  EXPECT_EQ(steps_of({.prefill = {0}, .decode = 2, .depth = {100}, .repetitions = 1}, kHybrid),
            (Steps{{0, 92, 0}, {92, 8, 1}, {100, 1, 1}, {101, 1, 1}, {92, 8, 1}, {100, 1, 1}, {101, 1, 1}}));
}

TEST(Benchmark, ListsShareTheDepthThatIsCached) {
  EXPECT_EQ(steps_of({.prefill = {0, 20, 30}, .decode = 0, .depth = {100}, .repetitions = 0}),
            (Steps{{0, 100, 1}, {100, 20, 1}, {99, 1, 1}, {100, 30, 1}}));
}

TEST(Benchmark, SequencesDecodeTogetherAndDrawApart) {
  constexpr int kSequences = 12;
  constexpr int kDepth = 10;
  std::vector<int> sizes;  // of the timed steps
  std::set<std::uint64_t> seeds;
  std::set<std::vector<TokenId>> prompts;
  Script script{.next =
                    [&](std::span<const TokenId> visible, const Output& output) {
                      EXPECT_GT(output.sampler.temperature, 0);
                      seeds.insert(output.sampler.seed);
                      prompts.emplace(visible.begin(), visible.begin() + kDepth);
                      return TinyModel::kEos;
                    },
                .on_step =
                    [&](const Step& step) {
                      if (step.spans.at(0).first_position >= kDepth) sizes.push_back(step.token_count());
                    }};
  Generator generator = load_generator(TinyModel().checkpoint(), scripted_device(script), 100, Logits::sampled_only,
                                       {.batches = {{.sequences = kSequences, .positions = kDepth + 5}}});
  run_tests(generator, {.prefill = {0}, .decode = 5, .depth = {kDepth}, .sequences = {kSequences}, .repetitions = 2});
  EXPECT_EQ(sizes, std::vector(3 * 5, kSequences));
  EXPECT_EQ(seeds.size(), kSequences);
  EXPECT_EQ(prompts.size(), kSequences);
}

}  // namespace
}  // namespace scoria::test
