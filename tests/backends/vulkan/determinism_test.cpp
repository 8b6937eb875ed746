// Deterministic mode. tests/exactness/test_determinism.py runs its check on every family and tier.
#include <gmock/gmock.h>

#include "backends/vulkan/program.hpp"
#include "backends/vulkan/validated.hpp"
#include "engine/buckets.hpp"
#include "engine/determinism_check.hpp"
#include "engine/runner.hpp"
#include "graph/fusion.hpp"
#include "graph/graph.hpp"
#include "models/model.hpp"
#include "models/tiny_model.hpp"

namespace scoria::vulkan {
namespace {

class Determinism : public Validated {
 protected:
  scoria::Device gpu(bool deterministic) {
    const auto open_gpu = [this, deterministic](const CacheShape& cache) {
      return open({.cache = cache, .precision = Precision::exact, .deterministic = deterministic});
    };
    return {.open = open_gpu, .is_gpu = true, .deterministic = deterministic};
  }
};

constexpr int kWidth = test::TinyModel::kWidth;

Weight ones(int rows, int cols, const char* type = "F32") {
  return make_weight("ones", weight_type(type), rows, cols,
                     std::vector<float>(static_cast<std::size_t>(rows) * cols, 1));
}

// A hybrid model, and then what it lacks: a sandwich norm, a sum that is long enough to split, and experts.
class AllOps {
 public:
  Plan plan(const StepShape& shape) const {
    Graph graph(shape);
    Tensor x = model_.layers(model_.embed(graph), 0, test::TinyModel::kLayers);
    x = x + normalize(linear(silu(linear(x, up_)), down_), norm_);
    x = x + linear(normalize(x, norm_), square_);
    x = x + mix_experts(x, linear(x, router_), {.experts = std::vector(8, expert_), .chosen = 2});
    sample(model_.head(select_outputs(x)));
    return fuse(graph.plan());
  }

 private:
  test::TinyModel tiny_{{.type = "qwen3_5_text"}};
  Model model_{tiny_.checkpoint(), 2048};
  Norm norm_{.scale = ones(1, kWidth)};
  Weight up_ = ones(4096, kWidth, "Q8_0");
  Weight down_ = ones(kWidth, 4096, "Q8_0");
  Weight square_ = ones(kWidth, kWidth);
  Weight router_ = ones(8, kWidth);
  Expert expert_{ones(64, kWidth, "Q8_0"), ones(64, kWidth, "Q8_0"), ones(kWidth, 64, "Q8_0")};
};

// Nothing is compiled. The sort of choices is left out, since it works on integers alone.
std::vector<Kernel> pipelines_of(Context& context, const Plan& plan) {
  const Buffer step = Buffer::without_memory(context.device, 1);
  const Buffer host_steps = Buffer::without_memory(context.device, 1);
  std::vector<Kernel> kernels;
  context.resident.all_or_nothing([&] {
    for (const Launch& launch :
         lower_step(context, context.resident, context.cache, plan, step.range(), host_steps.range()).launches) {
      if (launch.label != "sort_choices") kernels.push_back(launch.kernel);
    }
  });
  return kernels;
}

// A driver may round two pipelines of one source differently, which no run on another driver would show.
TEST_F(Determinism, AllStepsOfARoleRunTheSamePipelines) {
  const std::vector<std::vector<StepShape>> roles{
      {{64, 1, 100}, {128, 8, 300}, {512, 1, 2048}, {kMaxStepTokens, kMaxStepOutputs, 1000}},
      {{1, 1, kShortDepth, true}, {2, 2, 100, true}, {8, 1, kShortDepth, true}, {64, 64, kShortDepth, true}},
      {{1, 1, 300, true}, {4, 4, 2048, true}, {32, 32, 1000, true}}};
  const AllOps ops;
  for (const Tier tier : device().tiers) {
    for (const auto& [deterministic, int8, batch] :
         {std::tuple{true, false, 1}, {true, true, 1}, {true, false, 32}, {false, false, 1}}) {
      Context context({.tier = tier,
                       .cache = {.pages = {.whole = 32}, .sequences = 64, .states = 2, .int8 = int8},
                       .deterministic = deterministic,
                       .deterministic_batch = batch});
      for (const std::vector<StepShape>& shapes : roles) {
        const std::vector<Kernel> first = pipelines_of(context, ops.plan(shapes.front()));
        for (const StepShape& shape : std::span(shapes).subspan(1)) {
          EXPECT_EQ(pipelines_of(context, ops.plan(shape)) == first, deterministic)
              << name_of(tier) << ", " << shape.tokens << " tokens to depth " << shape.depth;
        }
      }
    }
  }
}

TEST_F(Determinism, APartOfAPromptRunsThePipelinesOfItsEnd) {
  const test::TinyModel tiny;
  const StepPlanner planner{.model = Model(tiny.checkpoint(), 2048), .by_role = true};
  const std::vector<Plan> plans = planner.plans_by_site({{64, 0, 100}, {64, 1, 100}}).front();
  for (const Tier tier : device().tiers) {
    Context context({.tier = tier, .cache = {.pages = {.whole = 32}}, .deterministic = true});
    const std::vector<Kernel> part = pipelines_of(context, plans.at(0));
    std::vector<Kernel> end = pipelines_of(context, plans.at(1));
    ASSERT_LT(part.size(), end.size());
    end.erase(end.begin() + std::ssize(part), end.end());
    EXPECT_TRUE(part == end) << name_of(tier);
  }
}

TEST_F(Determinism, StoredTuningIsIgnoredAndThePlatformSaysSo) {
  const auto tuning = [&](bool deterministic) { return open({.deterministic = deterministic})->platform().tuning; };
  const ProductShape shape{4096, 128, 1, 4, true};
  const auto tile = [&](bool deterministic) {
    return describe(MatvecTile(Context({.deterministic = deterministic}).tuning.matvec(shape)));
  };
  const std::string usual = tile(false);
  EXPECT_EQ(tuning(false), "default");

  const Context context({});
  Winners winners(context.device.caps());
  winners.set(context.tuning.matvec(shape).choice, describe(matvec_tiles(context.device.caps(), shape).back()));
  winners.save();
  EXPECT_NE(tile(false), usual);
  EXPECT_THAT(tuning(false),
              testing::AllOf(testing::SizeIs(16), testing::Each(testing::AnyOfArray(std::string("0123456789abcdef")))));
  EXPECT_EQ(tile(true), usual);
  EXPECT_EQ(tuning(true), "default");
}

TEST_F(Determinism, ThePlatformNamesTheKernelsThatRun) {
  const Tier best = device().tiers.back();
  const Platform fast = open({.tier = best})->platform();
  EXPECT_THAT(fast.device, testing::StartsWith(device().name));
  EXPECT_EQ(fast.driver, device().driver);
  EXPECT_EQ(fast.tier, name_of(best));
  EXPECT_EQ(fast.cache_type, "f16");
  EXPECT_EQ(open({.cache = {.int8 = true}})->platform().cache_type, "q8");
  const Platform exact = open({.tier = best, .precision = Precision::exact})->platform();
  EXPECT_EQ(exact.tier, "fp32");
  EXPECT_EQ(exact.cache_type, "f32");
}

// Gives the names of the repetitions that differ, and counts all.
std::vector<std::string> differing(const scoria::Device& gpu, std::string_view filter, int repetitions) {
  const test::TinyModel model;
  std::vector<std::string> names;
  check_determinism(model.checkpoint(), gpu, gpu, filter, [&](const Repetition& result) {
    --repetitions;
    if (!result.fault.empty()) names.push_back(result.name);
  });
  EXPECT_EQ(repetitions, 0);
  return names;
}

TEST_F(Determinism, LogitsAreBitEqualInEveryCircumstance) {
  EXPECT_THAT(differing(gpu(true), "", 24), testing::IsEmpty());
}

TEST_F(Determinism, WithoutTheModeTheyAreNot) {
  EXPECT_THAT(differing(gpu(false), "cached", 2), testing::ElementsAre("cached/greedy", "cached/seeded"));
}

}  // namespace
}  // namespace scoria::vulkan
