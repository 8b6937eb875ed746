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

TEST_F(GraphShapes, OnlyAVocabularyMayHaveARaggedWidth) {
  const Tensor logits = linear(select_outputs(x_), zeros(1001, 32));
  graph_.keep(logits);
  sample(logits);
  expect_refusal([&] { gelu(logits); }, "gelu: a width of 1001");
  expect_refusal([&] { logits + zeros(1, 1001); }, "add bias: a width of 1001");
  expect_refusal([&] { linear(logits, zeros(4, 1001)); }, "linear: a width of 1001");
  expect_refusal([&] { select_outputs(wide(6)); }, "select_outputs: a width of 6");
  expect_refusal([&] { embed_tokens(graph_, zeros(8, 30)); }, "embed_tokens: a width of 30");
  expect_refusal([&] { rope(x_, {.table = zeros(64, 6), .head_dim = 8}); }, "rope: a width of 6");
  expect_refusal([&] { causal_attention(x_, x_, x_, {.head_dim = 4}); }, "head_dim of 4");
  expect_refusal([&] { causal_attention(x_, x_, x_, {}); }, "head_dim of 0");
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
