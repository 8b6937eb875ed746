// Every prologue and epilogue of a product, whole layers, and the same ops unfused.
#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

using Kind = Norm::Kind;
using Pairing = Rope::Pairing;

constexpr int kWidth = 256;

void rms_norm(Scenario& s) {
  const Norm norm = s.norm(Kind::rms, 352);
  const Weight weight = s.matrix("Q4_0", 68, 352);
  s.set_graph([=](Graph& g) { g.keep(linear(normalize(input(g, 352), norm), weight)); });
}

void layer_norm_bias_gelu(Scenario& s) {
  const Norm norm = s.norm(Kind::layer, 100);
  const Weight weight = s.matrix("F32", 68, 100);
  const Weight bias = s.bias(68);
  s.set_graph([=](Graph& g) { g.keep(gelu(linear(normalize(input(g, 100), norm), weight) + bias)); });
}

void bias_residual(Scenario& s) {
  const Weight weight = s.matrix("Q8_0", 160, 160);
  const Weight bias = s.bias(160);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, 160);
    g.keep(x + (linear(x, weight) + bias));
  });
}

void gated(Scenario& s, std::string_view gate_type, std::string_view up_type, Tensor (*activate)(Tensor)) {
  const Norm norm = s.norm(Kind::rms, kWidth);
  const Weight gate = s.matrix(gate_type, 196, kWidth);
  const Weight up = s.matrix(up_type, 196, kWidth);
  s.set_graph([=](Graph& g) {
    const Tensor x = normalize(input(g, kWidth), norm);
    g.keep(activate(linear(x, gate)) * linear(x, up));
  });
}

// Two heads rotated wholly, and three in part.
void ropes(Scenario& s, Pairing pairing) {
  const Weight first = s.matrix("Q8_0", 2 * 64, 96);
  const Weight second = s.matrix("Q8_0", 3 * 40, 96);
  const Weight bias = s.bias(3 * 40);
  const Rope whole = s.rope(pairing, 64, 64);
  const Rope partial = s.rope(pairing, 40, 12);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, 96);
    g.keep(rope(linear(x, first), whole));
    g.keep(rope(linear(x, second) + bias, partial));
  });
}

// Only attention can show what reached the cache.
void mixed_qkv(Scenario& s) {
  const Norm norm = s.norm(Kind::rms, kWidth);
  const std::array weights{s.matrix("Q4_K", 128, kWidth), s.matrix("Q5_K", 64, kWidth), s.matrix("Q6_K", 64, kWidth)};
  const Rope turns = s.rope(Pairing::adjacent, 64, 64);
  const AttentionOptions options{.layer = s.layer(), .head_dim = 64, .scale = 0.125F};
  s.set_graph([=](Graph& g) {
    const Tensor x = normalize(input(g, kWidth), norm);
    const Tensor q = rope(linear(x, weights[0]), turns);
    const Tensor k = rope(linear(x, weights[1]), turns);
    g.keep(causal_attention(q, k, linear(x, weights[2]), options));
  });
}

// A scale between the bias and each later step, and sigmoids of widths that are no multiple of anything.
void scale_and_sigmoid(Scenario& s) {
  const std::array weights{s.matrix("Q8_0", 96, 96), s.matrix("Q8_0", 64, 96), s.matrix("F32", 7, 96),
                           s.matrix("F32", 1, 96)};
  const std::array biases{s.bias(96), s.bias(7)};
  const Rope turns = s.rope(Pairing::halves, 64, 64, 2 * kShallow);
  s.shift_rope(1, kShallow);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, 96);
    g.keep(x + (linear(x, weights[0]) + biases[0]) * 0.22F);
    g.keep(rope(linear(x, weights[1]) * 1.7F, turns));
    g.keep(sigmoid((linear(x, weights[2]) + biases[1]) * -3.0F));
    g.keep(x * sigmoid(linear(x, weights[3])));
  });
}

void chain(Scenario& s) {
  const Weight first = s.matrix("Q4_0", kWidth, 96);
  const Weight second = s.matrix("Q6_K", 68, kWidth);
  s.set_graph([=](Graph& g) { g.keep(linear(linear(input(g, 96), first), second)); });
}

void llama_layer(Scenario& s) {
  const std::array norms{s.norm(Kind::rms, 96), s.norm(Kind::rms, 96)};
  const std::array qkv{s.matrix("BF16", 128, 96), s.matrix("BF16", 64, 96), s.matrix("BF16", 64, 96)};
  const Weight output = s.matrix("BF16", 96, 128);
  const std::array mlp{s.matrix("BF16", 164, 96), s.matrix("BF16", 164, 96), s.matrix("BF16", 96, 164)};
  const Rope turns = s.rope(Pairing::halves, 64, 64);
  const AttentionOptions options{.layer = s.layer(), .head_dim = 64, .scale = 0.125F};
  s.set_graph([=](Graph& g) {
    Tensor x = input(g, 96);
    Tensor normed = normalize(x, norms[0]);
    const Tensor q = rope(linear(normed, qkv[0]), turns);
    const Tensor k = rope(linear(normed, qkv[1]), turns);
    x = x + linear(causal_attention(q, k, linear(normed, qkv[2]), options), output);
    normed = normalize(x, norms[1]);
    g.keep(x + linear(silu(linear(normed, mlp[0])) * linear(normed, mlp[1]), mlp[2]));
  });
  s.add_chat_steps();
  s.add_step(deep(kReplies), {{2, 1}, {0, 1}, {1, 1}});
}

void gpt2_layer(Scenario& s) {
  constexpr int kCols = 128;
  const std::array norms{s.norm(Kind::layer, kCols), s.norm(Kind::layer, kCols)};
  const std::array weights{s.matrix("Q8_0", 3 * kCols, kCols), s.matrix("Q8_0", kCols, kCols),
                           s.matrix("Q8_0", 160, kCols), s.matrix("Q8_0", kCols, 160)};
  const std::array biases{s.bias(3 * kCols), s.bias(kCols), s.bias(160), s.bias(kCols)};
  const AttentionOptions options{.layer = s.layer(), .head_dim = 64, .scale = 0.0625F};
  s.set_graph([=](Graph& g) {
    const auto affine = [&](Tensor x, std::size_t index) { return linear(x, weights[index]) + biases[index]; };
    Tensor x = input(g, kCols);
    const Tensor normed = normalize(x, norms[0]);
    const auto third = [&](std::int64_t index) {
      return linear(normed, weights[0].slice_rows(index * kCols, kCols)) + biases[0].slice_cols(index * kCols, kCols);
    };
    const std::array qkv{third(0), third(1), third(2)};
    x = x + affine(causal_attention(qkv[0], qkv[1], qkv[2], options), 1);
    g.keep(x + affine(gelu(affine(normalize(x, norms[1]), 2)), 3));
  });
  s.add_chat_steps();
}

void unfused_ops(Scenario& s) {
  constexpr int kCols = 13 * 84;  // more than one pass of a workgroup
  const std::array norms{s.norm(Kind::rms, kCols), s.norm(Kind::layer, kCols)};
  const std::array turns{s.rope(Pairing::halves, 84, 84), s.rope(Pairing::halves, 84, 20),
                         s.rope(Pairing::adjacent, 84, 84), s.rope(Pairing::adjacent, 84, 20)};
  const Weight bias = s.table("BF16", 1, kCols);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, kCols);
    for (const Norm& norm : norms) g.keep(normalize(x, norm));
    for (const Rope& turn : turns) g.keep(rope(x, turn));
    const Tensor biased = x + bias;
    for (const Tensor result : {biased, silu(x), gelu(x), x + biased, x * biased}) g.keep(result);
    g.keep(normalize(select_outputs(x), norms[0]) + bias);
  });
  s.add_step(kTiled, {{0, 60}, {1, 5}}).draws = {{.row = 64}, {.row = 7}, {.row = 7}};
  s.add_step(kOneToken, {{0, 1}}).draws = {{.row = 0}};
}

}  // namespace

void add_fusion_cases(Cases& cases) {
  add_for_each_shape(cases, "fused/rms-norm", rms_norm);
  add_for_each_shape(cases, "fused/layer-norm-bias-gelu", layer_norm_bias_gelu);
  add_for_each_shape(cases, "fused/bias-residual", bias_residual);
  add_for_each_shape(cases, "fused/gated-silu", [](Scenario& s) { gated(s, "Q4_K", "Q4_K", silu); });
  add_for_each_shape(cases, "fused/gated-gelu", [](Scenario& s) { gated(s, "F16", "F16", gelu); });
  add_for_each_shape(cases, "fused/gated-mixed-types", [](Scenario& s) { gated(s, "Q4_0", "F16", silu); });
  add_for_each_shape(cases, "fused/rope-halves", [](Scenario& s) { ropes(s, Pairing::halves); });
  add_for_each_shape(cases, "fused/rope-adjacent", [](Scenario& s) { ropes(s, Pairing::adjacent); });
  add_for_each_shape(cases, "fused/qkv-mixed-types", mixed_qkv);
  add_for_each_shape(cases, "fused/scale-sigmoid", scale_and_sigmoid);
  add_for_each_shape(cases, "fused/chain", chain);
  cases.push_back({"layer/llama", llama_layer});
  cases.push_back({"layer/gpt2", gpt2_layer});
  cases.push_back({.name = "separate/llama", .write = llama_layer, .fused = false});
  cases.push_back({.name = "separate/ops", .write = unfused_ops, .fused = false});
}

}  // namespace scoria::selftest
