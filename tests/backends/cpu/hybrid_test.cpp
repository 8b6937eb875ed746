// What the self-test's tolerance cannot show about experts and recurrences.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/experts.hpp"
#include "graph/fusion.hpp"
#include "selftest/scenario.hpp"
#include "support/allocation_count.hpp"

namespace scoria::cpu {
namespace {

// One of each op that keeps state or routes tokens.
class HybridModel : public testing::Test {
 protected:
  static constexpr int kLength = 70;
  static constexpr int kWidth = 96;  // a strip of a scan's columns and a part of one
  static constexpr CacheShape kCache{.pages = {.window = 2}, .states = 2};

  HybridModel() {
    for (int expert = 0; expert < 5; ++expert) {
      mixture_.experts.push_back({.gate = data_.matrix("Q4_0", 32, kWidth),
                                  .up = data_.matrix("F32", 32, kWidth),
                                  .down = data_.matrix("Q8_0", kWidth, 32)});
    }
    for (int i = 0; i < kLength; ++i) tokens_.push_back(i * 7 % 51);
  }

  Plan plan(int tokens) const {
    Graph graph({.tokens = tokens, .outputs = tokens, .depth = kLength});
    Tensor x = convolve_silu(embed_tokens(graph, table_), taps_, bias_, 0);
    const Tensor per_head = linear(x, to_heads_);
    x = x + linear(delta_rule(x, per_head, per_head, net_, 0), from_heads_);
    const Tensor narrow = columns(x, 8, 4);
    x = selective_scan(x, {.interval = x, .write = narrow, .read = narrow, .rates = rates_, .skip = bias_}, 1);
    const Tensor normed = normalize(x, {.eps = 1e-6F, .head_dim = 24});
    x = x + causal_attention(normed, normed, x, {.head_dim = 24, .scale = 0.2F, .window = 9, .cap = 3});
    x = x + mix_experts(normalize(x, norm_), linear(x, router_), mixture_);
    const Tensor logits = soft_cap(linear(select_outputs(x), table_), 30);
    graph.keep(logits);
    sample(logits);
    return graph.plan();
  }

  Step step(int first, int count) const {
    Step step{.spans = {{.first_position = first,
                         .tokens = std::span(tokens_).subspan(first, count),
                         .pages = {.window = pages_}}}};
    for (int row = 0; row < count; ++row) step.outputs.push_back({.row = row});
    return step;
  }

  std::vector<float> logits(int chunk, int threads, bool fused) const {
    const auto backend = make_backend({.cache = kCache, .threads = threads});
    const Plan steps = fused ? fuse(plan(chunk)) : plan(chunk);
    const auto program = backend->compile(steps);
    std::vector<float> all;
    for (int first = 0, slot = 0; first < kLength; first += chunk) {
      Step next = step(first, std::min(chunk, kLength - first));
      next.spans[0].state_in = slot;
      if (fused) slot = 1 - slot;
      next.spans[0].state_out = slot;
      program->submit(next, {});
      std::ranges::copy(program->read(steps.results[0]), std::back_inserter(all));
    }
    return all;
  }

  selftest::Scenario data_{"hybrid model", 0};
  Weight table_ = data_.table("Q8_0", 64, kWidth);
  Weight taps_ = data_.matrix("BF16", kWidth, 4);
  Weight bias_ = data_.bias(kWidth);
  Weight to_heads_ = data_.matrix("F32", 4, kWidth);
  Weight from_heads_ = data_.matrix("F32", kWidth, 32);
  DeltaNet net_{.key_heads = 1,
                .value_heads = 4,
                .key_dim = 32,
                .value_dim = 8,
                .decay_rate = selftest::f32_weight(4, {-0.1F, -0.5F, -1, -4}),
                .decay_bias = data_.bias(4)};
  Weight rates_ = selftest::f32_weight(4, data_.normal(4 * kWidth, 0.1F, -1));
  Norm norm_ = data_.norm(Norm::Kind::rms, kWidth);
  Weight router_ = data_.matrix("F32", 5, kWidth);
  Mixture mixture_{.chosen = 3};
  std::vector<TokenId> tokens_;
  std::vector<std::int32_t> pages_{1, 0};
};

TEST_F(HybridModel, GivesTheSameBitsForAnyChunksThreadsSlotsAndFusion) {
  const std::vector<float> plain = logits(1, 1, false);
  ASSERT_EQ(plain.size(), kLength * 64);
  for (const int chunk : {1, 2, 17, kLength}) {
    for (const int threads : {1, 3}) EXPECT_EQ(logits(chunk, threads, true), plain) << chunk << " by " << threads;
  }
}

TEST_F(HybridModel, AllocatesNothingWhileDecoding) {
  for (const int threads : {1, 3}) {
    const auto backend = make_backend({.cache = kCache, .threads = threads});
    const auto program = backend->compile(fuse(plan(1)));
    for (int position = 0; position < kLength; ++position) {
      Step next = step(position, 1);
      next.outputs[0].sampler = {.temperature = 1, .top_k = 5, .top_p = 0.9F, .repeat_penalty = 1.1F};
      next.outputs[0].recent = std::span(tokens_).first(position + 1);
      const long before = test::allocations;
      program->submit(next, {});
      if (position == 0) {
        ASSERT_GT(test::allocations, before);
      }
      if (position >= kMaxQueuedSteps) {
        ASSERT_EQ(test::allocations, before) << "position " << position << ", " << threads << " threads";
      }
    }
  }
}

TEST_F(HybridModel, CountsItsStateAndItsExperts) {
  const auto backend = make_backend({.cache = kCache, .kernels = std::string(kernel_names().back())});
  const std::vector<KernelTime> kernels = backend->compile(fuse(plan(1)))->profile(step(0, 1), {});
  const int state = 3 * kWidth + 4 * 32 * round_up(8, usable_kernels().back()->delta_cols) + 4 * kWidth;
  EXPECT_EQ(backend->memory_use().cache,
            sizeof(float) * 2 * state + sizeof(std::uint16_t) * 2 * 2 * kPageTokens * kWidth);

  constexpr std::size_t kExpertBytes = kWidth * (18 + 32 * 4 + 34);
  std::size_t weights = 5 * kExpertBytes;
  for (const Weight& weight : {table_, taps_, bias_, to_heads_, from_heads_, net_.decay_rate, net_.decay_bias, rates_,
                               *norm_.scale, router_}) {
    weights += weight.bytes();
  }
  EXPECT_EQ(backend->memory_use().weights, weights);

  const auto experts = std::ranges::find(kernels, "experts Q4_0 3/5x32x96", &KernelTime::name);
  ASSERT_NE(experts, kernels.end());
  EXPECT_EQ(experts->bytes, 3 * kExpertBytes);
  EXPECT_EQ(experts->flops, 3 * 3 * 2 * 32 * kWidth);
}

TEST(Route, TakesTheLowestIndexAmongEquals) {
  const Route route = route_token({.chosen = 2}, std::array{1.0F, 2.0F, 0.0F, 2.0F, 2.0F});
  EXPECT_EQ(std::pair(route.experts[0], route.experts[1]), std::pair(1, 3));
  EXPECT_EQ(std::pair(route.weights[0], route.weights[1]), std::pair(0.5F, 0.5F));
}

TEST(Route, PassesANaNOnToItsWeights) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  for (const std::array<float, 3>& scores : {std::array{3.0F, 2.0F, kNaN}, std::array{kNaN, kNaN, kNaN}}) {
    const Route route = route_token({.chosen = 2}, scores);
    EXPECT_TRUE(std::isnan(scores.at(route.experts[0])));
    EXPECT_TRUE(std::isnan(route.weights[0]));
    EXPECT_LT(route.experts[1], 2);
  }
}

}  // namespace
}  // namespace scoria::cpu
