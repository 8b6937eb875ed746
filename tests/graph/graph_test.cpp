#include "graph/helpers.hpp"

namespace scoria {
namespace {

class GraphShapes : public testing::Test {
 protected:
  Tensor wide(int cols) { return linear(x_, zeros(cols, 32)); }

  Graph graph_{{.tokens = 8, .outputs = 2, .depth = 64}};
  Tensor x_ = input(graph_, 32);
};

TEST_F(GraphShapes, ErrorsNameTheOpAndTheShapes) {
  expect_refusal([&] { linear(x_, zeros(8, 16)); }, "[8, 16] does not fit [tokens, 32]");
  expect_refusal([&] { x_ + wide(16); }, "add: [tokens, 32] and [tokens, 16]");
  expect_refusal([&] { x_* select_outputs(x_); }, "multiply: [tokens, 32] and [outputs, 32]");
  expect_refusal([&] { x_ + zeros(2, 32); }, "add bias: ");
  expect_refusal([&] { normalize(x_, {.scale = zeros(1, 16)}); }, "normalize: ");
  expect_refusal([&] { normalize(x_, {.scale = zeros(1, 32), .shift = zeros(1, 16)}); }, "[1, 16]");
  expect_refusal([&] { rope(x_, {.table = zeros(64, 8), .head_dim = 12}); }, "whole heads of 12");
  expect_refusal([&] { rope(x_, {.table = zeros(64, 16), .head_dim = 8}); }, "no wider than a head");
  expect_refusal([&] { rope(x_, {.table = zeros(64, 8, "F16"), .head_dim = 8}); }, "F32 table");
  expect_refusal([&] { rope(select_outputs(x_), {.table = zeros(64, 8), .head_dim = 8}); }, "a row per token");
  expect_refusal([&] { causal_attention(x_, wide(24), wide(24), {.head_dim = 8}); }, "keys [tokens, 24]");
  expect_refusal([&] { causal_attention(x_, x_, wide(16), {.head_dim = 8}); }, "same shape");
  expect_refusal([&] { sample(x_); }, "Call select_outputs first");
}

TEST_F(GraphShapes, OnlyAProjectionAndPointwiseFunctionsOfItMayHaveARaggedWidth) {
  const Tensor logits = soft_cap(gelu(linear(select_outputs(x_), zeros(1001, 32)) + zeros(1, 1001)) * 2, 30);
  graph_.keep(logits);
  sample(logits);
  expect_refusal([&] { logits + logits; }, "add: a width of 1001");
  expect_refusal([&] { normalize(logits, {}); }, "normalize: a width of 1001");
  expect_refusal([&] { linear(logits, zeros(4, 1001)); }, "linear: a width of 1001");
  expect_refusal([&] { select_outputs(wide(6)); }, "select_outputs: a width of 6");
  expect_refusal([&] { embed_tokens(graph_, zeros(8, 30)); }, "embed_tokens: a width of 30");
  expect_refusal([&] { rope(x_, {.table = zeros(64, 6), .head_dim = 8}); }, "rope: a width of 6");
  expect_refusal([&] { causal_attention(x_, x_, x_, {.head_dim = 4}); }, "head_dim of 4");
  expect_refusal([&] { causal_attention(x_, x_, x_, {}); }, "head_dim of 0");
}

TEST_F(GraphShapes, ChecksExpertsAndRecurrences) {
  const Expert expert{.gate = zeros(8, 32), .up = zeros(8, 32), .down = zeros(32, 8)};
  Expert other_type = expert;
  other_type.up = zeros(8, 32, "F16");
  expect_refusal([&] { mix_experts(x_, wide(2), {.experts = {expert, expert}, .chosen = 3}); },
                 "3 experts for a token");
  expect_refusal([&] { mix_experts(x_, wide(3), {.experts = {expert, expert}, .chosen = 1}); }, "must have 2 columns");
  expect_refusal([&] { mix_experts(x_, wide(2), {.experts = {expert, other_type}, .chosen = 1}); }, "in its type");
  expect_refusal([&] { convolve_silu(x_, zeros(32, 9), std::nullopt, 0); }, "9 taps");

  const DeltaNet net{1, 2, 8, 8, DeltaNet::Sharing::grouped, zeros(1, 2), zeros(1, 2)};
  expect_refusal([&] { delta_rule(wide(24), wide(2), wide(2), net, 0); }, "must have 32 columns");
  delta_rule(x_, wide(2), wide(2), net, 5);
  expect_refusal([&] { selective_scan(x_, {x_, wide(4), wide(4), zeros(32, 4), zeros(1, 32)}, 5); },
                 "layer 5 is taken");
}

TEST_F(GraphShapes, CacheNeedsFollowTheOps) {
  causal_attention(x_, x_, x_, {.layer = 0, .head_dim = 8, .window = 9});
  causal_attention(x_, x_, x_, {.layer = 1, .head_dim = 8, .window = 5});
  EXPECT_FALSE(cache_needs(graph_.plan()).whole || cache_needs(graph_.plan()).recurrent);
  expect_refusal([&] { shared_attention(x_, {.layer = 0, .head_dim = 8}); }, "no cache of this kind");
  expect_refusal([&] { shared_attention(x_, {.layer = 2, .head_dim = 8}); }, "no cache of this kind");
  causal_attention(x_, x_, convolve_silu(x_, zeros(32, 4), std::nullopt, 2), {.layer = 2, .head_dim = 8});
  const CacheNeeds needs = cache_needs(graph_.plan());
  EXPECT_TRUE(needs.whole && needs.recurrent);
  EXPECT_EQ(needs.window, 9);
}

TEST_F(GraphShapes, RefusesSecondsOfWhatIsSingle) {
  expect_refusal([&] { input(graph_, 4); }, "only one");
  sample(select_outputs(x_));
  expect_refusal([&] { sample(select_outputs(x_)); }, "only one");
  causal_attention(x_, x_, x_, {.layer = 3, .head_dim = 8});
  expect_refusal([&] { causal_attention(x_, x_, x_, {.layer = 3, .head_dim = 8}); }, "layer 3 is taken");
  Graph other({});
  expect_refusal([&] { x_ + input(other, 32); }, "one graph");
}

TEST(Graph, OneTokenIsItsOwnOutput) {
  Graph graph({});
  const Tensor x = input(graph, 4);
  EXPECT_EQ(select_outputs(x).id, x.id);
  expect_refusal([] { Graph({.tokens = 1, .outputs = 2}); }, "no more outputs than tokens");
}

}  // namespace
}  // namespace scoria
