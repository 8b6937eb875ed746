// Tuning may choose any candidate, so each must compute rightly; and what it stores must come back.
#include <gmock/gmock.h>

#include <fstream>

#include "backends/vulkan/tuning.hpp"
#include "backends/vulkan/validated.hpp"
#include "graph/fusion.hpp"
#include "graph/graph.hpp"
#include "support/system.hpp"

namespace scoria::vulkan {
namespace {

using Tuned = Validated;

TEST_F(Tuned, ACandidateOtherThanTheDefaultComputesRightly) {
  for (const Tier tier : {Tier::dot, Tier::coopmat2}) {
    if (!has(tier)) continue;
    expect_cases_pass({.tier = tier, .faults = {.tile = 3}},
                      std::vector<std::string>{"product/Q4_K/long-sum", "attention/shallow/1x2x256"});
  }
}

TEST_F(Tuned, TimesEachChoiceAndStoresItsWinner) {
  const Weight table = make_weight("table", weight_type("F32"), 8, 32, std::vector<float>(256, 1));
  Graph graph({.depth = 64});
  graph.keep(linear(embed_tokens(graph, table), table));
  const TokenId token = 1;
  const std::vector<TunedKernel> kernels =
      open({.tier = Tier::fp32})->tune(fuse(graph.plan()), {.spans = {{.tokens = {&token, 1}}}}, 0);
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].name, "matvec 8x32 32-bit tokens=1");
  EXPECT_EQ(kernels[0].tried, 1) << "it was given no time";
  EXPECT_GT(kernels[0].candidates, 1);
  EXPECT_GT(kernels[0].best_seconds, 0);

  std::ifstream file(std::filesystem::directory_iterator(home() / "cache/tuning")->path());
  const std::string text(std::istreambuf_iterator<char>(file), {});
  EXPECT_THAT(text, testing::HasSubstr('"' + kernels[0].name + "\": \"" + kernels[0].tile + '"'));
}

class StoredWinners : public testing::Test {
 protected:
  StoredWinners() { test::set_scoria_home(home_.path()); }

  void store(std::string_view text) const {
    std::filesystem::create_directories(home_.path() / "cache/tuning");
    std::ofstream(home_.path() / "cache/tuning/gpu.json") << text;
  }

  std::string tile_after_reading(std::string_view text) const {
    store(text);
    return describe(MatvecTile(Tuning(gpu_, std::nullopt).matvec(kShape)));
  }

  static constexpr ProductShape kShape{4096, 128, 1, 4, true};
  test::TemporaryFolder home_;
  Capabilities gpu_{.pipeline_cache_id = "gpu", .cores = 132, .max_threads = 1024, .shared_bytes = 49152};
};

TEST_F(StoredWinners, AreUsedOnlyIfTheyAreCandidates) {
  const std::string start = R"({"version": 1, "tiles": {"matvec 4096x4096 4-bit int8 tokens=1": )";
  EXPECT_EQ(tile_after_reading(start + R"("threads=128 rows=8 ahead=4"}})"), "threads=128 rows=8 ahead=4");
  const std::string usual = describe(matvec_tiles(gpu_, kShape).front());
  for (const std::string& text : {start + R"("threads=7 rows=0 ahead=4"}})", start + "4}}", start, std::string("[1]"),
                                  std::string(R"({"version": 2, "tiles": {}})")}) {
    EXPECT_EQ(tile_after_reading(text), usual) << text;
  }
}

TEST_F(StoredWinners, OfVersionOneStillNameTheirShapesAndTiles) {
  const auto tiles = [&] {
    const Tuning tuning(gpu_, std::nullopt);
    return std::array{describe(MatvecTile(tuning.matvec({264, 9, 1, 32, false}))),
                      describe(AttentionTile(tuning.attention({8, 33, 1, 1, 4096, false})))};
  };
  const auto usual = tiles();
  store(
#include "stored_tuning.inc"
  );
  const auto stored = tiles();
  EXPECT_THAT(stored, testing::ElementsAre("threads=256 rows=16 ahead=1", "tokens=1 heads=3 splits=1 keys=0"));
  EXPECT_THAT(usual, testing::Pointwise(testing::Ne(), stored));
}

TEST_F(StoredWinners, OfTwoProcessesAreBothKept) {
  Winners first(gpu_);
  Winners second(gpu_);
  first.set("one", "a");
  second.set("two", "b");
  first.save();
  second.save();
  const Winners later(gpu_);
  EXPECT_THAT(later.find("one"), testing::Pointee(std::string("a")));
  EXPECT_THAT(later.find("two"), testing::Pointee(std::string("b")));
}

// Thousands of pipelines: for a real GPU, with --gtest_also_run_disabled_tests.
class EveryCandidate : public Validated, public testing::WithParamInterface<std::tuple<Tier, int>> {
  bool validates() const override { return false; }
};

INSTANTIATE_TEST_SUITE_P(All, EveryCandidate,
                         testing::Combine(testing::Values(Tier::fp32, Tier::dot, Tier::coopmat2),
                                          testing::Range(1, 18)));

TEST_P(EveryCandidate, DISABLED_ComputesRightly) {
  const auto [tier, index] = GetParam();
  if (!has(tier)) GTEST_SKIP() << "the device has no " << name_of(tier) << " tier";
  std::vector<std::string> cases{"product/Q4_K/long-sum", "product/Q4_K/512-tokens"};
  if (index < 12) cases.insert(cases.end(), {"experts/lopsided-512-tokens", "attention/deep/1x1x256"});
  if (index < 5) cases.insert(cases.end(), {"experts/block/Q4_K", "recurrent/delta/tiled-128x128"});
  expect_cases_pass({.tier = tier, .faults = {.tile = index}}, cases);
}

}  // namespace
}  // namespace scoria::vulkan
