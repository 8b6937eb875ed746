#include "graph/check_step.hpp"

#include <utility>

#include "graph/fusion.hpp"
#include "graph/helpers.hpp"

namespace scoria {
namespace {

// Four tokens at positions 190 to 193, with a window that reaches back to position 128.
class CheckStep : public testing::Test {
 protected:
  void check() const {
    Graph graph({.tokens = 5, .outputs = 1, .depth = 256});
    const Tensor x = embed_tokens(graph, zeros(10, 8)) + input(graph, 8);
    const Tensor k = rope(linear(x, zeros(8, 8)), {.table = zeros(200, 8), .head_dim = 8});
    const Tensor v = convolve_silu(x, zeros(8, 4), std::nullopt, 0);
    sample(select_outputs(causal_attention(x, k, v, {.head_dim = 8, .window = window_})));
    StepChecker(fuse(graph.plan()), {.pages = {.whole = 9, .window = 4}, .sequences = 2, .states = 3})
        .check(step_, input_);
  }

  template <typename T, typename U>
  void expect_refused(T& field, U value, std::string_view words) {
    const T before = std::exchange(field, std::move(value));
    expect_refusal([this] { check(); }, words);
    field = before;
  }

  int window_ = 63;
  std::vector<TokenId> tokens_{kPendingToken, 0, 9, 5};
  std::vector<TokenId> recent_{7, kPendingToken};
  std::vector<std::int32_t> pages_{-1, -1, 3, 0};
  std::vector<float> input_ = std::vector<float>(32);
  Step step_{.spans = {{.sequence = 1, .first_position = 190, .tokens = tokens_, .pages = {pages_, pages_}}},
             .outputs = {{.row = 3, .recent = recent_}}};
};

TEST_F(CheckStep, TakesPendingTokensAndPagesThatLeftTheWindow) {
  EXPECT_NO_THROW(check());
  expect_refused(window_, 64, "page -1");
  expect_refused(window_, 0, "page -1");
}

TEST_F(CheckStep, RefusesEveryIndexOutOfRange) {
  Span& span = step_.spans[0];
  expect_refused(span.sequence, 2, "sequence 2");
  expect_refused(span.sequence, -1, "sequence -1");
  expect_refused(span.first_position, 197, "within the first 200");
  expect_refused(span.first_position, -1, "positions -1");
  expect_refused(span.first_position, 0x7FFFFFFF, "within the first 200");
  expect_refused(span.first_position, 0, "sampled the token at position 0");
  expect_refused(span.pages.window, span.pages.window.first(3), "has 3 pages");
  expect_refused(span.state_in, 3, "state 3");
  expect_refused(span.state_out, -1, "state -1");
  expect_refused(span.rope_shift, 7, "a shift of 7");
  expect_refused(span.rope_shift, -1, "a shift of -1");
  expect_refused(pages_[3], 4, "page 4");
  expect_refused(tokens_[1], 10, "token 10");
  expect_refused(tokens_[1], kNonFiniteLogits, "token -2");
  expect_refused(recent_[0], 8, "token 8");
  expect_refused(step_.outputs[0].row, 4, "row 4");
  expect_refused(step_.outputs[0].row, -1, "row -1");
}

TEST_F(CheckStep, RefusesWrongCounts) {
  const Span span = step_.spans[0];
  const std::vector<TokenId> too_many(kMaxPenaltyLength + 1);
  expect_refused(step_.spans, std::vector<Span>{}, "0 tokens");
  expect_refused(step_.spans, std::vector{span, span}, "8 tokens");
  expect_refused(step_.spans, std::vector{span, Span{}}, "empty span");
  expect_refused(step_.outputs, std::vector<Output>(2), "2 outputs");
  expect_refused(step_.outputs[0].recent, std::span(too_many), "4097 tokens");
  expect_refused(input_, std::vector<float>(31), "31 numbers");
  step_.spans[0].tokens = span.tokens.first(2);
  expect_refused(step_.spans, std::vector{step_.spans[0], step_.spans[0]}, "two spans");
  Span other = step_.spans[0];
  other.sequence = 0;
  other.state_in = 1;
  expect_refused(step_.spans, std::vector{step_.spans[0], other}, "two spans name state 0");
}

}  // namespace
}  // namespace scoria
