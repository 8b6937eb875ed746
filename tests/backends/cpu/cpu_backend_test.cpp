#include "backends/cpu/cpu_backend.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <scoria/error.hpp>

#include "backends/cpu/eager_device.hpp"
#include "base/mapped_file.hpp"
#include "graph/footprint.hpp"
#include "graph/fusion.hpp"
#include "selftest/scenario.hpp"
#include "selftest/selftest.hpp"
#include "support/fails_with.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::cpu {
namespace {

std::vector<selftest::Result> run_selftest(Precision precision, std::string_view kernels,
                                           std::string_view filter = {}) {
  const auto make = [&](const CacheShape& cache, Precision /*the same*/) {
    return make_backend({.cache = cache, .precision = precision, .kernels = std::string(kernels)});
  };
  const auto arithmetic = precision == Precision::exact ? selftest::Arithmetic::f32 : selftest::Arithmetic::reduced;
  return selftest::run({.make_backend = make, .precision = precision, .arithmetic = arithmetic}, filter);
}

TEST(CpuBackend, AgreesWithF64InEveryCase) {
  const std::vector<selftest::Result> results = run_selftest(Precision::exact, default_kernels());
  ASSERT_EQ(results.size(), selftest::case_names().size());
  for (const selftest::Result& result : results) {
    EXPECT_LE(result.error, 1e-5) << result.name << ": " << result.detail;
    EXPECT_FALSE(result.kernels.empty()) << result.name;
  }
}

TEST(CpuBackend, StaysWithinTheBoundsOfFastPrecision) {
  for (const selftest::Result& result : run_selftest(Precision::fast, default_kernels())) {
    EXPECT_LE(result.error, result.bound) << result.name << ": " << result.detail;
  }
}

// The kernels' own test makes its panels itself, and their height differs between the sets.
TEST(CpuBackend, RepacksEveryTypeForEverySetOfKernels) {
  for (const std::string_view kernels : kernel_names()) {
    if (kernels == default_kernels()) continue;
    for (const WeightType& type : weight_types()) {
      const selftest::Result result =
          run_selftest(Precision::fast, kernels, "product/" + std::string(type.name) + "/few").at(0);
      EXPECT_LE(result.error, result.bound) << kernels << ", " << result.name << ": " << result.detail;
    }
  }
}

TEST(CpuBackend, EmbedsFromARepackedHeadWithTheBitsOfTheFile) {
  constexpr int kRows = 35;
  selftest::Scenario data("tied", 0);
  std::vector<TokenId> tokens(kRows);
  std::iota(tokens.begin(), tokens.end(), 0);
  for (const WeightType& type : weight_types()) {
    const Weight table = data.table(type.name, kRows, 768);
    Graph graph({.tokens = kRows});
    const Tensor x = embed_tokens(graph, table);
    graph.keep(x);
    graph.keep(linear(x, table));
    for (const std::string_view kernels : kernel_names()) {
      const auto backend = make_backend({.threads = 1, .kernels = std::string(kernels)});
      const auto program = backend->compile(graph.plan());
      program->submit({.spans = {{.tokens = tokens}}}, {});
      EXPECT_TRUE(program->read(x.id) == table.decode()) << type.name << ", " << kernels;
    }
  }
}

TEST(CpuBackend, RepackedWeightsTakeThePlaceOfTheFilesPagesIfThereIsRoom) {
  if (!test::memory_figure("VmRSS")) GTEST_SKIP() << test::kNoMemoryFigures;
  constexpr int kRows = 1 << 15;
  constexpr int kCols = 2048;
  const WeightType& type = weight_type("Q4_0");
  const test::TemporaryFolder folder;
  const auto file = std::make_shared<MappedFile>(folder.write("table", std::string(type.bytes(kRows * kCols), '\1')));
  const Weight table{"table", &type, kRows, kCols, file->bytes().data(), file};
  std::vector<TokenId> tokens;
  for (TokenId token = 0; token < kRows; token += kRows / 64) tokens.push_back(token);
  Graph graph({.tokens = 64});
  sample(linear(select_outputs(embed_tokens(graph, table)), table));

  const auto growth = [&](std::string_view field, std::uint64_t room) {
    const std::int64_t before = test::memory_figure(field).value_or(0);
    const auto backend = make_backend({.threads = 2, .resident_bytes = room});
    backend->compile(graph.plan())->submit({.spans = {{.tokens = tokens}}, .outputs = {{}}}, {});
    return static_cast<double>(test::memory_figure(field).value_or(0) - before) / static_cast<double>(table.bytes());
  };
  EXPECT_NEAR(growth("VmRSS", table.bytes()), 1, 0.15);
  EXPECT_LT(growth("RssAnon", table.bytes() - 1), 0.15);
}

TEST(CpuBackend, TakesNoMemoryForEachThreadToHoldLogits) {
  constexpr int kVocabulary = 1 << 16;
  Graph graph({});
  sample(linear(input(graph, 4), selftest::f32_weight(4, std::vector<float>(4 * kVocabulary))));
  EXPECT_LT(make_backend({.threads = 4})->measure(std::array{graph.plan()}, {}).working, 5 << 20);
}

TEST(CpuBackend, RefusesKernelsAndCachesThatItCannotHave) {
  EXPECT_THROW(make_backend({.kernels = "mmx"}), Error);
  EXPECT_THROW(make_backend({.cache = {.int8 = true}, .precision = Precision::exact}), Error);
}

TEST(CpuBackend, EagerOpsTakeTheKernelsThatTheEnvironmentNames) {
  const auto in_a_child = [] {
    std::string setting = "SCORIA_CPU_KERNELS=Scalar";
    putenv(setting.data());
    std::_Exit(make_eager_device(1)->description() == "CPU, scalar" ? 0 : 1);
  };
  EXPECT_EXIT(in_a_child(), testing::ExitedWithCode(0), "");
}

// No address space holds the 4 PB of the larger program's arena.
TEST(CpuBackend, GoesOnAfterAStepHasFoundNoMemory) {
  constexpr int kCols = 1 << 20;
  const auto backend = make_backend({.threads = 1});
  const auto program_for = [&](int tokens) {
    Graph graph({.tokens = tokens});
    graph.keep(input(graph, kCols));
    return backend->compile(graph.plan());
  };
  const auto small = program_for(1);
  const auto large = program_for(1 << 30);
  const std::array<TokenId, 1> tokens{};
  const Step step{.spans = {{.tokens = tokens}}};
  const std::vector<float> row(kCols, 7);
  small->submit(step, row);
  EXPECT_TRUE(test::fails_with(ErrorKind::out_of_memory, {"a step's activations"}, [&] { large->submit(step, row); }));
  for (Program* program : {small.get(), large.get()}) EXPECT_THROW(program->read(0), Error);
  small->submit(step, row);
  EXPECT_TRUE(small->read(0) == row);
}

// One int8 term would lose the small numbers beside the outlier altogether.
TEST(CpuBackend, KeepsTheDigitsOfTheHeadsInputBesideAnOutlier) {
  std::vector<float> weights(kGroupWeights, 127.0F / 128);
  weights[0] = 0;
  Graph graph({});
  const Weight head = make_weight("head", weight_type("Q8_0"), 1, kGroupWeights, weights);
  const Tensor logits = linear(select_outputs(input(graph, kGroupWeights)), head);
  graph.keep(logits);
  sample(logits);
  std::vector<float> x(kGroupWeights, 0.3F);
  x[0] = 200;
  const std::array<TokenId, 1> tokens{};
  const auto backend = make_backend({});
  const auto program = backend->compile(graph.plan());
  program->submit({.spans = {{.tokens = tokens}}, .outputs = {{}}}, x);
  EXPECT_NEAR(program->read(graph.plan().results[0]).at(0), 31 * 0.3 * 127 / 128, 1e-2);
}

// A one-layer model whose widths end in the middle of lanes and tiles.
class SmallModel : public testing::Test {
 protected:
  static constexpr int kLength = 150;  // past a segment of attention
  static constexpr int kLogits = 51;
  static constexpr CacheShape kCache{.pages = {.whole = 3}};

  Plan plan(int tokens) const {
    Graph graph({.tokens = tokens, .outputs = tokens, .depth = kLength});
    Tensor x = embed_tokens(graph, table_);
    const Tensor normed = normalize(x, norm_);
    const Tensor q = rope(linear(normed, q_), rope_);
    const Tensor k = rope(linear(normed, k_), rope_);
    x = x + linear(causal_attention(q, k, linear(normed, v_), {.head_dim = 16, .scale = 0.25F}), out_);
    x = x + linear(silu(linear(x, gate_)) * linear(x, up_), down_);
    graph.keep(linear(select_outputs(x), table_));
    return graph.plan();
  }

  std::vector<float> logits(Options options, int chunk, int threads, bool fused) const {
    options.threads = threads;
    const auto backend = make_backend(options);
    const Plan steps = fused ? fuse(plan(chunk)) : plan(chunk);
    const auto program = backend->compile(steps);
    std::vector<TokenId> tokens(kLength);
    for (int i = 0; i < kLength; ++i) tokens[i] = i * 7 % kLogits;
    std::vector<float> all;
    for (int first = 0; first < kLength; first += chunk) {
      const int count = std::min(chunk, kLength - first);
      Step step{.spans = {{.first_position = first,
                           .tokens = std::span(tokens).subspan(first, count),
                           .pages = {.whole = pages_}}}};
      for (int row = 0; row < count; ++row) step.outputs.push_back({.row = row});
      program->submit(step, {});
      const std::vector<float> rows = program->read(steps.results[0]);
      all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
  }

  selftest::Scenario data_{"small model", 0};
  Weight table_ = data_.table("BF16", kLogits, 44);
  Weight q_ = data_.matrix("F32", 32, 44);
  Weight k_ = data_.matrix("F16", 16, 44);
  Weight v_ = data_.matrix("F16", 16, 44);
  Weight out_ = data_.matrix("Q4_0", 44, 32);
  Weight gate_ = data_.matrix("F32", 64, 44);
  Weight up_ = data_.matrix("F32", 64, 44);
  Weight down_ = data_.matrix("Q8_0", 44, 64);
  Norm norm_ = data_.norm(Norm::Kind::rms, 44);
  Rope rope_ = data_.rope(Rope::Pairing::halves, 16, 16);
  std::vector<std::int32_t> pages_{1, 0, 2};
  std::vector<TokenId> one_token_{3};
  Step first_step_{.spans = {{.tokens = one_token_, .pages = {.whole = pages_}}}, .outputs = {{}}};
};

TEST_F(SmallModel, GivesTheSameBitsForAnyChunksThreadsAndFusion) {
  for (const std::string_view kernels : kernel_names()) {
    for (Options options : {Options{.precision = Precision::exact}, Options{}, Options{.cache = {.int8 = true}}}) {
      options.cache.pages = kCache.pages;
      options.kernels = kernels;
      const std::vector<float> plain = logits(options, 1, 1, false);
      ASSERT_EQ(plain.size(), kLength * kLogits);
      for (const int chunk : {1, 2, 7, 17, kLength}) {
        for (const int threads : {1, 3}) {
          EXPECT_EQ(logits(options, chunk, threads, true), plain) << kernels << ": " << chunk << " by " << threads;
        }
      }
    }
  }
}

TEST_F(SmallModel, GivesTheSameBitsFromWeightsThatHaveNoRoomInMemory) {
  EXPECT_EQ(logits({.cache = kCache, .resident_bytes = 0}, 17, 2, true), logits({.cache = kCache}, 17, 2, true));
}

TEST_F(SmallModel, TouchesOnlyTheCacheThatItUses) {
  const std::optional<std::int64_t> before = test::memory_figure("VmHWM");
  if (!before) GTEST_SKIP() << test::kNoMemoryFigures;
  const auto backend = make_backend({.cache = {.pages = {.whole = 1 << 17}}, .threads = 1});
  backend->compile(fuse(plan(1)))->submit(first_step_, {});
  EXPECT_EQ(backend->memory_use().cache, std::uint64_t{1} << 29);
  EXPECT_LT(test::memory_figure("VmHWM").value() - *before, 300'000 * 1024);
}

TEST_F(SmallModel, CountsSharedWeightsOnce) {
  const auto backend = make_backend({.cache = kCache, .precision = Precision::exact});
  const auto decode = backend->compile(fuse(plan(1)));
  const auto prefill = backend->compile(plan(8));
  std::size_t bytes = 0;
  for (const Weight& weight : {table_, q_, k_, v_, out_, gate_, up_, down_, *norm_.scale, rope_.table}) {
    bytes += weight.bytes();
  }
  EXPECT_EQ(backend->memory_use().weights, bytes);
}

TEST_F(SmallModel, MeasuresWhatItWillTake) {
  // Keys and values of 16 columns at 192 positions; in int8, a scale of 2 bytes for each 16.
  for (const auto& [int8, cache_bytes] : {std::pair{false, 2 * 192 * 16 * 2}, {true, 2 * 192 * 18}}) {
    const CacheShape cache{.pages = kCache.pages, .int8 = int8};
    const std::array plans{fuse(plan(1)), fuse(plan(64))};
    const auto idle = make_backend({});
    const Footprint measured = idle->measure(plans, cache);
    EXPECT_EQ(idle->memory_use().weights + idle->memory_use().cache + idle->memory_use().working, 0);

    const auto backend = make_backend({.cache = cache});
    for (const Plan& each : plans) backend->compile(each)->submit(first_step_, {});
    EXPECT_EQ(measured.cache, cache_bytes);
    EXPECT_EQ(measured.cache, backend->memory_use().cache);
    EXPECT_EQ(measured.weights, backend->memory_use().weights);
    EXPECT_EQ(measured.working, backend->memory_use().working);
  }
}

TEST_F(SmallModel, ProfilesEachKernel) {
  const auto backend = make_backend({.cache = kCache});
  const std::vector<KernelTime> kernels = backend->compile(fuse(plan(1)))->profile(first_step_, {});
  ASSERT_EQ(kernels.size(), 7);
  EXPECT_EQ(kernels[4].name, "matmul F32 64x44 gated");
  EXPECT_EQ(kernels[4].calls, 1);
  EXPECT_EQ(kernels[4].bytes, 2 * 64 * 44 * 4);
  EXPECT_EQ(kernels[4].flops, 2 * 64 * 44 * 2);
}

TEST_F(SmallModel, RefusesWhatItNoLongerHolds) {
  const auto backend = make_backend({.cache = kCache});
  const Plan steps = plan(1);
  const auto first = backend->compile(steps);
  const auto second = backend->compile(steps);
  EXPECT_THROW(first->read(steps.results[0]), Error);
  EXPECT_THROW(backend->wait(1), Error);
  const Ticket oldest = first->submit(first_step_, {});
  EXPECT_THROW(first->read(0), Error);
  for (int i = 1; i < kMaxQueuedSteps; ++i) second->submit(first_step_, {});
  EXPECT_THROW(first->read(steps.results[0]), Error);
  EXPECT_TRUE(backend->wait(oldest).empty());
  second->submit(first_step_, {});
  EXPECT_THROW(backend->wait(oldest), Error);
  pages_[0] = 3;
  EXPECT_THROW(second->submit(first_step_, {}), Error);
}

TEST(CpuBackend, ItsPlatformNamesWhatDecidesTheBitsAndNotTheThreads) {
  const Platform one = make_backend({.threads = 1})->platform();
  const Platform two = make_backend({.threads = 2})->platform();
  EXPECT_EQ(one.device + one.tier, two.device + two.tier);
  EXPECT_EQ(one.driver, "");
  EXPECT_EQ(one.cache_type, "f16");
  EXPECT_EQ(make_backend({.cache = {.int8 = true}})->platform().cache_type, "q8");
  EXPECT_EQ(make_backend({.precision = Precision::exact})->platform().cache_type, "f32");
  EXPECT_TRUE(make_backend({.kernels = "scalar"})->platform().tier.starts_with("scalar, "));
#ifdef __GLIBC__
  EXPECT_TRUE(one.tier.starts_with(std::string(default_kernels()) + ", glibc 2.")) << one.tier;
#endif
}

// The self-test shares the noise with the back ends, so this is what shows that it has the right distribution.
TEST(CpuSampler, DrawsFromTheSoftmax) {
  constexpr int kDraws = 20000;
  const std::vector<double> chances{0.5, 0.3, 0.15, 0.05};
  Graph graph({.tokens = kDraws, .outputs = kDraws});
  sample(select_outputs(input(graph, 4)));
  const std::vector<TokenId> tokens(kDraws);
  Step step{.spans = {{.tokens = tokens}}};
  std::vector<float> logits;
  for (int row = 0; row < kDraws; ++row) {
    step.outputs.push_back({.row = row, .sampler = {.temperature = 2, .seed = 7}});
    for (const double chance : chances) logits.push_back(static_cast<float>(2 * std::log(chance)));
  }
  const auto backend = make_backend({});
  const std::span<const TokenId> drawn = backend->wait(backend->compile(graph.plan())->submit(step, logits));
  for (TokenId token = 0; token < 4; ++token) {
    const double mean = kDraws * chances[token];
    EXPECT_NEAR(std::count(drawn.begin(), drawn.end(), token), mean, 4 * std::sqrt(mean * (1 - chances[token])));
  }
}

}  // namespace
}  // namespace scoria::cpu
