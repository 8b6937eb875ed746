#include "graph/fusion.hpp"

#include <array>

#include "graph/helpers.hpp"

namespace scoria {
namespace {

std::string describe(const Plan& plan, const op::Product& product) {
  std::string text = product.norm ? "norm:" : "";
  for (const op::Projection& p : product.projections) {
    text += "[" + std::to_string(p.weight.rows);
    if (p.bias) text += " bias";
    if (p.scale != 1) text += " scale";
    if (p.rope) text += " rope";
    if (p.activation != Activation::none) text += " act";
    if (p.up) text += " up";
    if (p.residual) text += " residual";
    if (plan.value(p.out).rows == Rows::cache) text += " cache";
    text += "]";
  }
  return text;
}

std::string folded_into(const Plan& plan, const Op& op) {
  const auto mark = [](bool has, const char* part) { return has ? std::string("+") + part : ""; };
  if (const auto* norm = std::get_if<op::Normalize>(&op)) {
    return mark(norm->rope.has_value(), "rope") + mark(norm->factor.has_value(), "factor") +
           mark(norm->residual.has_value(), "residual") + mark(plan.value(norm->out).rows == Rows::cache, "cache");
  }
  const auto* experts = std::get_if<op::Experts>(&op);
  return experts == nullptr ? ""
                            : mark(experts->norm.has_value(), "norm") + mark(experts->residual.has_value(), "residual");
}

// The fused ops in a line. It also checks that they can run in that order.
std::string fused(const Graph& graph) {
  constexpr std::array kNames{"input",    "embed",   "norm",   "",       "bias",  "act",       "scale",
                              "cap",      "columns", "binary", "rope",   "write", "attention", "experts",
                              "convolve", "delta",   "scan",   "select", "sample"};
  static_assert(kNames.size() == std::variant_size_v<Op>);
  const Plan plan = fuse(graph.plan());
  std::vector<bool> written(plan.values.size());
  std::string text;
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) EXPECT_TRUE(written[id]) << "value " << id << " after: " << text;
    for (const ValueId id : outputs_of(op)) written[id] = true;
    const auto* product = std::get_if<op::Product>(&op);
    text += (text.empty() ? "" : " ") + (product != nullptr ? describe(plan, *product) : kNames.at(op.index()));
    text += folded_into(plan, op);
  }
  for (const ValueId id : plan.results) EXPECT_TRUE(written[id]) << "result " << id;
  return text;
}

Tensor project(Tensor x, int rows, const char* type = "F32") {
  return linear(x, zeros(rows, x.cols(), type));
}

Tensor affine(Tensor x, int rows) {
  return project(x, rows) + zeros(1, rows);
}

Tensor normed(Tensor x) {
  return normalize(x, {.scale = zeros(1, x.cols())});
}

Tensor rotated(Tensor x) {
  return rope(x, {.table = zeros(4, 8), .head_dim = 8});
}

class Fusion : public testing::Test {
 protected:
  Graph graph_{{.tokens = 8, .outputs = 2}};
  Tensor x_ = input(graph_, 32);
};

TEST(FusionOfLayers, LlamaIsFiveOpsInAnyShape) {
  for (const int tokens : {1, 8}) {
    Graph graph({.tokens = tokens});
    Tensor x = embed_tokens(graph, zeros(51, 32));
    Tensor h = normed(x);
    const std::array qkv{affine(h, 48), affine(h, 16), project(h, 16)};
    x = x + project(causal_attention(rotated(qkv[0]), rotated(qkv[1]), qkv[2], {.head_dim = 8}), 32);
    h = normed(x);
    const Tensor up = project(h, 64);
    x = project(up * silu(project(h, 64)), 32) + x;
    sample(project(normed(select_outputs(x)), 51));
    EXPECT_EQ(fused(graph), std::string("embed norm:[48 bias rope][16 bias rope cache][16 cache] attention "
                                        "[32 residual] norm:[64 act up] [32 residual] ") +
                                (tokens > 1 ? "select " : "") + "norm:[51] sample");
  }
}

TEST_F(Fusion, Gpt2IsFiveOps) {
  const Tensor h = normed(x_);
  const std::array qkv{affine(h, 32), affine(h, 32), affine(h, 32)};
  const Tensor x = x_ + affine(causal_attention(qkv[0], qkv[1], qkv[2], {.head_dim = 8}), 32);
  graph_.keep(x + affine(gelu(affine(normed(x), 128)), 32));
  EXPECT_EQ(fused(graph_),
            "input norm:[32 bias][32 bias cache][32 bias cache] attention [32 bias residual] norm:[128 bias act] "
            "[32 bias residual]");
}

TEST_F(Fusion, NormsOfHeadsAndOfBranchesTakeWhatFollowsThem) {
  const auto per_head = [](Tensor x) { return normalize(x, {.head_dim = 8}); };
  const Tensor h = normed(x_);
  const std::array qkv{project(h, 32), project(h, 16), project(h, 16)};
  const Tensor q = rotated(per_head(qkv[0]));
  const Tensor k = rotated(per_head(qkv[1]));
  const Tensor mixed = causal_attention(q, k, per_head(qkv[2]), {.head_dim = 8});
  graph_.keep(x_ + normed(project(per_head(mixed) * x_, 32)));
  EXPECT_EQ(fused(graph_),
            "input norm:[32][16][16] norm+rope norm+rope+cache norm+cache attention norm+factor [32] norm+residual");
}

TEST_F(Fusion, ANormKeepsARopeOfOtherHeadsAndAFactorOfOneColumnOut) {
  const Tensor x = rotated(normalize(x_, {.head_dim = 16}));
  const Tensor gate = sigmoid(project(x, 1));
  graph_.keep(normed(x) * gate);
  EXPECT_EQ(fused(graph_), "input norm rope [1 act] norm binary");
}

TEST_F(Fusion, AScaleComesAfterTheBiasAndNeverBeforeIt) {
  const Tensor x = x_ + affine(x_, 32) * 0.5F;
  graph_.keep(project(x, 32) * 2 + zeros(1, 32));
  EXPECT_EQ(fused(graph_), "input [32 bias scale residual] [32 scale] bias");
}

TEST_F(Fusion, ExpertsShareTheirRoutersNormAndTakeTheResidual) {
  const Expert expert{.gate = zeros(8, 32), .up = zeros(8, 32), .down = zeros(32, 8)};
  const Tensor h = normed(x_);
  graph_.keep(x_ + mix_experts(h, project(h, 3), {.experts = {expert, expert, expert}, .chosen = 2}));
  EXPECT_EQ(fused(graph_), "input norm:[3] experts+norm+residual");
}

TEST_F(Fusion, KeepsARecurrenceWhoseOutputIsUnused) {
  project(convolve_silu(project(x_, 16), zeros(16, 4), std::nullopt, 0), 32);
  EXPECT_EQ(fused(graph_), "input [16] convolve");
}

TEST_F(Fusion, KeepsResultsAndValuesWithSeveralReaders) {
  const Tensor h = normed(x_);
  const Tensor kept = project(h, 8);
  const Tensor twice = project(h, 16);
  for (const Tensor result : {h, kept, silu(kept), twice + twice}) graph_.keep(result);
  EXPECT_EQ(fused(graph_), "input norm [8][16] act binary");
}

TEST_F(Fusion, GateAndUpStayApartUnlessAlike) {
  const Tensor gate = silu(project(normed(x_), 64));
  const Tensor other_operand = gate * project(x_, 64);
  const Tensor h = normed(other_operand);
  const Tensor other_type = silu(project(h, 32, "Q4_0"));
  const Tensor x = other_type * project(h, 32, "Q8_0");
  const Tensor biased = silu(affine(x, 8));
  graph_.keep(biased * project(x, 8));
  EXPECT_EQ(fused(graph_), "input norm:[64 act] [64] binary norm:[32 act][32] binary [8 bias act][8] binary");
}

TEST_F(Fusion, GivesAProjectionOneEpilogue) {
  const Tensor x = silu(rotated(project(x_, 32)));
  const Tensor y = gelu(project(x, 32)) + x;
  graph_.keep(project(y, 32) + y + zeros(1, 32));
  EXPECT_EQ(fused(graph_), "input [32 rope] act [32 act] binary [32 residual] bias");
}

TEST_F(Fusion, AProductWaitsForItsResidual) {
  const Tensor early = project(x_, 32);
  const Tensor late = gelu(project(x_, 32));
  graph_.keep(early + late);
  EXPECT_EQ(fused(graph_), "input [32 act] [32 residual]");
}

TEST_F(Fusion, MergesAtMostThreeInTheirOrderAndNoVocabulary) {
  const Tensor h = normed(x_);
  for (const int rows : {12, 4, 51, 8, 16}) graph_.keep(project(h, rows));
  EXPECT_EQ(fused(graph_), "input norm:[12][4][8] norm:[51] norm:[16]");
}

TEST_F(Fusion, DropsUnusedOpsButNoCacheWrite) {
  const std::array qkv{project(x_, 32), project(x_, 16), project(x_, 16)};
  project(causal_attention(qkv[0], qkv[1], silu(qkv[2]), {.head_dim = 8}), 32);
  EXPECT_EQ(fused(graph_), "input [16 cache][16 act] write");
}

TEST_F(Fusion, ChangesNothingTheSecondTime) {
  const Tensor h = normed(normed(x_));
  graph_.keep(x_ + project(silu(project(h, 64)) * project(h, 64), 32));
  const Plan once = fuse(graph_.plan());
  EXPECT_EQ(once.ops.size(), 4);
  EXPECT_EQ(fuse(once).ops.size(), 4);
}

}  // namespace
}  // namespace scoria
