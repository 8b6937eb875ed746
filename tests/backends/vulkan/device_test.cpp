// Memory, limits and faults.
#include "backends/vulkan/repack.hpp"
#include "backends/vulkan/validated.hpp"
#include "graph/footprint.hpp"
#include "graph/fusion.hpp"
#include "graph/graph.hpp"
#include "support/fails_with.hpp"

namespace scoria::vulkan {
namespace {

using test::fails_with;

constexpr int kWidth = 256;

// Row r holds only r, which every type stores to within a rounding.
Weight ramp(std::string_view type, int rows) {
  std::vector<float> values;
  for (int row = 0; row < rows; ++row) values.insert(values.end(), kWidth, static_cast<float>(row));
  return make_weight("ramp", weight_type(type), rows, kWidth, values);
}

// An embedding with a head that is tied to it.
Plan tied_plan(const Weight& table, int tokens = 1) {
  Graph graph({.tokens = tokens, .outputs = 1, .depth = 64});
  graph.keep(linear(embed_tokens(graph, table), table));
  return fuse(graph.plan());
}

std::vector<float> run_token(Backend& backend, const Plan& plan, TokenId token) {
  const std::unique_ptr<Program> program = backend.compile(plan);
  program->submit({.spans = {{.tokens = {&token, 1}}}, .outputs = {{}}}, {});
  return program->read(plan.results.front());
}

// The other tests take the path of shared memory, on a software driver.
Options plain(DeviceFaults faults = {}) {
  faults.separate_memory = true;
  return {.tier = Tier::fp32, .faults = faults};
}

using VulkanDevice = Validated;

TEST_F(VulkanDevice, ValidationNoticesMissingBarriers) {
  if (!validates()) GTEST_SKIP() << "there is no validation layer";
  run_token(*open(plain({.omit_barriers = true})), tied_plan(ramp("F32", 32)), 1);
  const std::vector<std::string> messages = take_messages();
  ASSERT_FALSE(messages.empty());
  EXPECT_NE(messages.front().find("hazard"), std::string::npos) << messages.front();
}

TEST_F(VulkanDevice, HoldsOneCopyOfAWeightWithinFivePercentOfItsFileSize) {
  for (const WeightType& type : weight_types()) {
    const std::vector<std::byte> zeros(type.bytes(std::int64_t{32} * kWidth));
    const Weight table{.name = "zeros", .type = &type, .rows = 32, .cols = kWidth, .data = zeros.data()};
    const std::unique_ptr<Backend> backend = open(plain());
    backend->compile(tied_plan(table, 1));
    backend->compile(tied_plan(table, 2));
    const std::uint64_t held = backend->memory_use().weights - grid_of(type).size_bytes();
    EXPECT_GE(held, std::uint64_t{32} * kWidth * type.bits / 8) << type.name;
    EXPECT_LE(held, table.bytes() * 105 / 100) << type.name;
  }
}

TEST_F(VulkanDevice, MeasuresWithoutReadingAWeight) {
  const auto unreadable = [](int rows, int cols) {
    return Weight{.name = "none", .type = &weight_type("F32"), .rows = rows, .cols = cols};
  };
  Graph graph({.depth = 1000});
  const Tensor x = linear(input(graph, 32), unreadable(16, 32)) + unreadable(1, 16);
  graph.keep(rope(x, {.table = unreadable(1000, 8), .head_dim = 8}));
  EXPECT_EQ(open(plain())->measure(std::array{fuse(graph.plan())}, {}).weights, 4 * (16 * 32 + 16 + 1000 * 8));
}

TEST_F(VulkanDevice, SplitsMatricesAndGridsThatArePastItsLimits) {
  const int rows = 100;  // 100 KiB, so four slabs, the last of them ending inside a tile
  const Plan plan = tied_plan(ramp("F32", rows));
  const std::unique_ptr<Backend> backend = open(plain({.max_binding_bytes = 32 * 1024, .max_workgroups = 2}));
  for (const TokenId token : {1, 32, 99}) {
    const std::vector<float> got = run_token(*backend, plan, token);
    ASSERT_EQ(got.size(), rows);
    for (int row = 0; row < rows; ++row) EXPECT_EQ(got[row], kWidth * token * row) << token << ", " << row;
  }
}

// 128 ups of 4 KiB each, and as many gates and downs of about half that.
TEST_F(VulkanDevice, SplitsAStackOfExpertsBetweenExperts) {
  expect_cases_pass({.tier = Tier::fp32, .faults = {.max_binding_bytes = 256 * 1024}}, "experts/128");
}

TEST_F(VulkanDevice, RunsALayerWithEveryGridAndSubmissionInPieces) {
  const DeviceFaults faults{.max_workgroups = 2, .submission_work = 1e6, .slowdown = 1e9};
  expect_cases_pass({.tier = device().tiers.back(), .faults = faults}, "layer/llama");
}

// Thirteen values of 0.6 MB are alive at the end.
TEST_F(VulkanDevice, SpreadsWorkingMemoryAndUploadsOverSmallAllocations) {
  expect_cases_pass(plain({.max_allocation_bytes = 1 << 20}), "separate/ops");
  const Plan plan = tied_plan(ramp("F32", 100));
  EXPECT_EQ(run_token(*open(plain({.max_allocation_bytes = 128 * 1024})), plan, 40).at(99), kWidth * 40 * 99);
}

TEST_F(VulkanDevice, KeepsAProgramWorkingWhenAnotherNeedsMoreMemory) {
  const Weight table = ramp("F32", 32);
  const Plan plan = tied_plan(table);
  const std::unique_ptr<Backend> backend = open(plain());
  const std::unique_ptr<Program> program = backend->compile(plan);
  const TokenId token = 2;
  const Step step{.spans = {{.tokens = {&token, 1}}}, .outputs = {{}}};
  program->submit(step, {});
  const std::unique_ptr<Program> larger = backend->compile(tied_plan(table, 2));
  EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"read it sooner"}, [&] { program->read(plan.results[0]); }));
  program->submit(step, {});
  EXPECT_EQ(program->read(plan.results[0]).at(3), kWidth * 2 * 3);
}

// The loss of the device counts the submissions: two load it, and a step that is whole takes one.
TEST_F(VulkanDevice, CutsPrefillButNotDecodingOnceItsClockShowsItSlow) {
  const auto steps_before_loss = [&](int tokens, double slowdown) {
    const auto backend = open(plain({.lost_at_submission = 22, .submission_work = 3e7, .slowdown = slowdown}));
    const std::unique_ptr<Program> program = backend->compile(tied_plan(ramp("F32", 200), tokens));
    const std::vector<TokenId> ids(tokens);
    int steps = 0;
    EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"}, [&] {
      for (;; ++steps) backend->wait(program->submit({.spans = {{.tokens = ids}}, .outputs = {{}}}, {}));
    }));
    return steps;
  };
  EXPECT_EQ(steps_before_loss(64, 1e-9), 20);
  EXPECT_LT(steps_before_loss(64, 1e9), 12);
  EXPECT_EQ(steps_before_loss(1, 1e9), 20);
}

TEST_F(VulkanDevice, NamesTheLimitWhenAValueCannotBeBound) {
  const std::unique_ptr<Backend> backend = open(plain({.max_binding_bytes = 32 * 1024}));
  EXPECT_TRUE(fails_with(ErrorKind::out_of_memory, {"at most 32.8 kB"},
                         [&] { backend->compile(tied_plan(ramp("F32", 32), 64)); }));
}

TEST_F(VulkanDevice, ReportsWhicheverAllocationFails) {
  const Plan plan = tied_plan(ramp("F32", 32));
  int failing = 0;
  for (;; ++failing) {
    try {
      EXPECT_EQ(run_token(*open(plain({.failing_allocation = failing})), plan, 2).at(3), kWidth * 2 * 3);
      break;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::out_of_memory) << error.what();
    }
  }
  EXPECT_GE(failing, 5);
}

TEST_F(VulkanDevice, CanCompileAgainAfterAnAllocationFailed) {
  const Plan plan = tied_plan(ramp("F32", 100));
  for (int failing = 2; failing < 7; ++failing) {
    const auto backend = open(plain({.max_binding_bytes = 32 * 1024, .failing_allocation = failing}));
    EXPECT_TRUE(fails_with(ErrorKind::out_of_memory, {"has no room"}, [&] { backend->compile(plan); }));
    EXPECT_EQ(run_token(*backend, plan, 40).at(99), kWidth * 40 * 99) << failing;
  }
}

TEST_F(VulkanDevice, ReportsItsLossAtAnySubmission) {
  const Plan plan = tied_plan(ramp("F32", 32));
  for (int submission = 0; submission < 3; ++submission) {
    EXPECT_TRUE(fails_with(ErrorKind::device, {"stopped responding"},
                           [&] { run_token(*open(plain({.lost_at_submission = submission})), plan, 1); }));
  }
}

TEST_F(VulkanDevice, RefusesADeviceThatIsNotThere) {
  EXPECT_TRUE(fails_with(ErrorKind::not_found, {"no Vulkan device 99"}, [&] { open({.device = 99}); }));
}

}  // namespace
}  // namespace scoria::vulkan
