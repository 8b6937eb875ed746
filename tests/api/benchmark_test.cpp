// The steps that the benchmark times are those that llama-bench does.
#include "api/benchmark.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "engine/load.hpp"
#include "engine/scripted_backend.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {
namespace {

using Steps = std::vector<std::tuple<int, int, int>>;  // first position, tokens, outputs

Steps steps_of(const BenchmarkOptions& options) {
  Steps steps;
  Script script{.next = [](std::span<const TokenId>, const Output&) { return TinyModel::kEos; },
                .on_step =
                    [&](const Step& step) {
                      steps.emplace_back(step.spans.at(0).first_position, step.token_count(), step.outputs.size());
                    }};
  Generator generator = load_generator(TinyModel().checkpoint(), scripted_device(script), {});
  run_benchmark(generator, options);
  return steps;
}

TEST(Benchmark, EachPrefillStartsFromAnEmptyCache) {
  EXPECT_EQ(steps_of({.decode = 0, .repetitions = 2}), Steps(3, {0, 512, 1}));
}

TEST(Benchmark, DecodingTakesAStepATokenAndIgnoresEos) {
  EXPECT_EQ(steps_of({.prefill = 0, .decode = 3, .repetitions = 1}),
            (Steps{{0, 1, 1}, {1, 1, 1}, {2, 1, 1}, {0, 1, 1}, {1, 1, 1}, {2, 1, 1}}));
}

// The steps at positions 0 and 99 restore the depth, outside the timed part.
TEST(Benchmark, EachRunStartsAtTheDepth) {
  EXPECT_EQ(steps_of({.prefill = 20, .decode = 0, .depth = 100, .repetitions = 1}),
            (Steps{{0, 100, 1}, {100, 20, 1}, {99, 1, 1}, {100, 20, 1}}));
}

}  // namespace
}  // namespace scoria::test
