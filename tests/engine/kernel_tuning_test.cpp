#include "engine/kernel_tuning.hpp"

#include <gtest/gtest.h>

#include <set>

#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {
namespace {

using Clock = std::chrono::steady_clock;
using Shapes = std::vector<StepShape>;

Generator load(Script& script, int context) {
  return load_generator(TinyModel({.context = 4096}).checkpoint(), scripted_device(script), context,
                        Logits::sampled_only, {.step_tokens = 2048, .batches = {tuning_batch(context)}});
}

Shapes tuned_shapes(int context) {
  Script script;
  Generator generator = load(script, context);
  tune_kernels(generator, Clock::now() + std::chrono::hours(1));
  Shapes shapes;
  for (const auto& [shape, seconds] : script.tuned) shapes.push_back(shape);
  return shapes;
}

TEST(KernelTuning, TakesTheStepsThatTheContextAllowsInOrderOfWorth) {
  EXPECT_EQ(tuned_shapes(4096), (Shapes{{1, 1, 256},
                                        {1, 1, 4096},
                                        {512, 1, 4096},
                                        {2048, 1, 4096},
                                        {8, 8, 256},
                                        {32, 32, 256, true},
                                        {128, 1, 4096}}));
  EXPECT_EQ(tuned_shapes(2), (Shapes{{1, 1, 2}, {2, 1, 2}, {8, 8, 2}, {32, 32, 2, true}}));
}

TEST(KernelTuning, PassesUnusedTimeOn) {
  Script script;
  Generator generator = load(script, 4096);
  tune_kernels(generator, Clock::now() + std::chrono::hours(1));
  EXPECT_LT(script.tuned.front().second, 1800);
  EXPECT_GT(script.tuned.back().second, 3000);
}

TEST(KernelTuning, StartsNothingPastTheDeadline) {
  Script script;
  Generator generator = load(script, 4096);
  EXPECT_TRUE(tune_kernels(generator, Clock::now()).at(0).kernels.empty());
  EXPECT_TRUE(script.tuned.empty());
}

TEST(KernelTuning, ProgramsAreBuiltAgainWithTheWinners) {
  Script script;
  script.play({});
  Generator generator = load(script, 4096);
  tune_kernels(generator, Clock::now() + std::chrono::hours(1));
  generator.complete({.prompt = {1}, .max_tokens = 2});
  EXPECT_EQ(script.compiled, Shapes(2, {1, 1, 256}));
}

TEST(TrialStep, GivesEachSequenceItsOwnTokensAndPages) {
  Script script;
  Generator generator = load(script, 4096);
  const TrialStep trial(generator, {.tokens = 8, .depth = 100, .sequences = 32});
  std::set<std::vector<TokenId>> tokens;
  std::set<std::int32_t> pages;
  for (const Span& span : trial.step().spans) {
    tokens.emplace(span.tokens.begin(), span.tokens.end());
    pages.insert(span.pages.whole.begin(), span.pages.whole.end());
  }
  EXPECT_EQ(tokens.size(), 32);
  EXPECT_EQ(pages.size(), 64);
}

}  // namespace
}  // namespace scoria::test
