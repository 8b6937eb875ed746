#include "selftest/quick_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "selftest/judge.hpp"

namespace scoria::selftest {
namespace {

constexpr int kWidth = 256;
constexpr int kHeadDim = 64;

// The host's input is a token's four scores in some order. They are exact in f16, so no rounding changes the experts.
// They also serve wherever a recurrence takes a few numbers a token.
constexpr std::array kScores{-1.0F, -0.25F, 0.5F, 1.25F};
constexpr int kFew = kScores.size();

using Block = std::function<Tensor(Tensor x, Tensor scores)>;

Block attention(Scenario& s) {
  const Norm norm = s.norm(Norm::Kind::rms, kWidth);
  const std::array weights{s.matrix("Q4_K", 2 * kHeadDim, kWidth), s.matrix("Q4_K", kHeadDim, kWidth),
                           s.matrix("Q4_K", kHeadDim, kWidth)};
  const Rope turns = s.rope(Rope::Pairing::halves, kHeadDim, kHeadDim, deep(kTiled).depth);
  const AttentionOptions options{.layer = s.layer(), .head_dim = kHeadDim, .scale = 0.125F};
  return [=](Tensor x, Tensor /*scores*/) {
    const Tensor normed = normalize(x, norm);
    const Tensor queries = rope(linear(normed, weights[0]), turns);
    const Tensor keys = rope(linear(normed, weights[1]), turns);
    return causal_attention(queries, keys, linear(normed, weights[2]), options);
  };
}

Block experts(Scenario& s) {
  constexpr int kHidden = 32;
  Mixture mixture{.chosen = 2};
  for (int index = 0; index < kFew; ++index) {
    mixture.experts.push_back({.gate = s.matrix("Q8_0", kHidden, kWidth),
                               .up = s.matrix("Q8_0", kHidden, kWidth),
                               .down = s.matrix("Q8_0", kWidth, kHidden)});
  }
  return [=](Tensor x, Tensor scores) { return mix_experts(x, scores, mixture); };
}

Weight decay_rates(Scenario& s, int rows) {
  std::vector<float> rates = s.normal(static_cast<std::size_t>(rows) * kFew, 1, -2);
  for (float& rate : rates) rate = -std::exp(rate);
  return f32_weight(kFew, rates);
}

Block delta_net(Scenario& s) {
  const Weight taps = s.table("F32", kWidth, 4);
  const DeltaNet net{.key_heads = 2,
                     .value_heads = kFew,
                     .key_dim = 32,
                     .value_dim = 32,
                     .decay_rate = decay_rates(s, 1),
                     .decay_bias = s.bias(kFew)};
  return [=, layer = s.layer(1)](Tensor x, Tensor scores) {
    return delta_rule(convolve_silu(x, taps, std::nullopt, layer), scores, scores, net, layer);
  };
}

Block scan(Scenario& s) {
  const Weight rates = decay_rates(s, kWidth);
  const Weight skip = s.bias(kWidth);
  return [=, layer = s.layer(2)](Tensor x, Tensor scores) {
    return selective_scan(x, {.interval = x, .write = scores, .read = scores, .rates = rates, .skip = skip}, layer);
  };
}

// The blocks lie side by side, so that none blurs the errors of another.
void set_graph(Scenario& s) {
  const Weight table = s.table("Q6_K", kVocabulary, kWidth);
  const Weight head = s.matrix("F16", kVocabulary, kWidth);
  const std::array blocks{attention(s), experts(s), delta_net(s), scan(s)};
  const Norm norm = s.head_norm(Norm::Kind::rms, kHeadDim);
  s.set_graph([=](Graph& g) {
    const Tensor x = embed_tokens(g, table);
    const Tensor scores = input(g, kFew);
    if (g.plan().shape.tokens == kEightTokens.tokens) {  // only their products have a kernel of their own
      g.keep(linear(x, table));
      return g.keep(scores * 2);
    }
    for (const Block& block : blocks) g.keep(block(x, scores));
    if (g.plan().shape.tokens > 1) return;  // in a prompt, the rest takes the same kernels
    const Tensor logits = linear(normalize(select_outputs(x), norm), head);
    g.keep(logits);
    sample(logits);
  });
}

Batch& add_step(Scenario& s, StepShape shape, int tokens) {
  Batch& batch = s.add_step(deep(shape), {{0, tokens}});
  std::array scores = kScores;
  for (auto row = batch.input.begin(); row != batch.input.end(); row += kFew) {
    std::swap(scores[s.below(kFew)], scores[s.below(kFew)]);
    std::ranges::copy(scores, row);
  }
  return batch;
}

}  // namespace

Result quick_check(Backend& backend, Arithmetic arithmetic, KernelNames names) {
  Scenario s("quick check", 0);
  set_graph(s);
  add_step(s, kTiled, 70);
  add_step(s, kOneToken, 1).draws = {{}};
  add_step(s, kOneToken, 1).draws = {{.sampler = {.temperature = 0.8F, .top_k = 40, .top_p = 0.9F, .seed = 1}}};
  add_step(s, kEightTokens, 7);
  return judge(s, observe(backend, s, true, names), arithmetic);
}

Result quick_check_int8_cache(Backend& backend, Arithmetic arithmetic, KernelNames names) {
  Scenario s("quick check of an int8 cache", 0);
  const std::array tables{s.table("F32", kVocabulary, 2 * kHeadDim), s.table("F32", kVocabulary, kHeadDim),
                          s.table("F32", kVocabulary, kHeadDim)};
  const AttentionOptions options{.layer = s.layer(), .head_dim = kHeadDim, .scale = 0.25F};
  s.set_graph([=](Graph& g) {
    const std::array qkv{embed_tokens(g, tables[0]), embed_tokens(g, tables[1]), embed_tokens(g, tables[2])};
    g.keep(causal_attention(qkv[0], qkv[1], qkv[2], options));
  });
  s.add_step(deep(kTiled), {{0, 70}});
  s.add_step(deep(kOneToken), {{0, 1}});
  return judge(s, observe(backend, s, true, names), arithmetic, true);
}

}  // namespace scoria::selftest
