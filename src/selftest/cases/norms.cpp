// Norms that no product takes in: of heads, without weights, and with each step that may follow.
#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

using Kind = Norm::Kind;
using Pairing = Rope::Pairing;

Norm weightless(Norm norm) {
  norm.scale.reset();
  norm.shift.reset();
  return norm;
}

// Only attention can show what reached the cache. One sequence reads its angles from further down the table.
void into_attention(Scenario& s, const std::array<Norm, 3>& norms, Pairing pairing, int rotated_dims, int window) {
  const std::array tables{s.table("F32", kVocabulary, 9 * 64), s.table("F32", kVocabulary, 3 * 64),
                          s.table("F32", kVocabulary, 3 * 64)};
  const Rope turns = s.rope(pairing, 64, rotated_dims, 2 * kShallow);
  const AttentionOptions options{.layer = s.layer(), .head_dim = 64, .scale = 0.125F, .window = window};
  s.set_graph([=](Graph& g) {
    const auto normed = [&](std::size_t index) { return normalize(embed_tokens(g, tables[index]), norms[index]); };
    const std::array qkv{rope(normed(0), turns), rope(normed(1), turns), normed(2)};
    g.keep(qkv[0]);
    g.keep(causal_attention(qkv[0], qkv[1], qkv[2], options));
  });
  s.shift_rope(0, kShallow);
  s.add_chat_steps();
}

void heads_into_attention(Scenario& s) {
  const std::array norms{s.head_norm(Kind::rms, 64), s.head_norm(Kind::rms, 64),
                         weightless(s.head_norm(Kind::rms, 64))};
  into_attention(s, norms, Pairing::halves, 16, 21);
}

void rows_into_attention(Scenario& s) {
  const std::array norms{s.norm(Kind::rms, 9 * 64), s.norm(Kind::rms, 3 * 64), weightless(s.norm(Kind::rms, 3 * 64))};
  into_attention(s, norms, Pairing::adjacent, 64, 0);
}

// Heads from far narrower than a subgroup to wider than a workgroup.
void epilogues(Scenario& s) {
  constexpr int kCols = 3 * 512;
  const Weight others = s.table("F32", kVocabulary, kCols);
  const std::array heads{s.head_norm(Kind::rms, 128), s.head_norm(Kind::layer, 12), s.head_norm(Kind::rms, 512)};
  const std::array rows{s.norm(Kind::rms, kCols), weightless(s.norm(Kind::layer, kCols))};
  const Rope turns = s.rope(Pairing::halves, 512, 512);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, kCols);
    const Tensor other = embed_tokens(g, others);
    g.keep(normalize(x, heads[0]) * silu(other));
    g.keep(normalize(x, heads[1]) + other);
    g.keep(rope(normalize(x, heads[2]), turns));
    g.keep(other + normalize(x, rows[0]));
    g.keep(other * normalize(x, rows[1]));
  });
  s.add_chat_steps();
}

// Each of these looks like something that fuses, but the fused op could not express it.
void near_misses(Scenario& s) {
  const std::array norms{s.head_norm(Kind::rms, 24), weightless(s.norm(Kind::rms, 96)), s.head_norm(Kind::rms, 32),
                         s.norm(Kind::rms, 96)};
  const std::array weights{s.matrix("F32", 7, 96), s.matrix("F32", 7, 96), s.matrix("F32", 1, 96)};
  const Rope turns = s.rope(Pairing::halves, 48, 48);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, 96);
    g.keep(linear(normalize(x, norms[0]), weights[0]));
    g.keep(linear(normalize(x, norms[1]), weights[1]));
    g.keep(rope(normalize(x, norms[2]), turns));
    g.keep(normalize(x, norms[3]) * linear(x, weights[2]));
  });
  s.add_step(kEightTokens, {{1, 3}, {0, 4}});
}

// The stream takes a branch's norm, and goes on into products of two types and into a later sum.
void sandwich(Scenario& s) {
  constexpr int kCols = 1184;  // more quads than a workgroup has threads
  const std::array norms{s.norm(Kind::rms, kCols), s.norm(Kind::rms, kCols)};
  const Weight branches = s.table("F32", kVocabulary, kCols);
  const std::array weights{s.matrix("Q4_0", 68, kCols), s.matrix("F16", 20, kCols)};
  s.set_graph([=](Graph& g) {
    const Tensor before = input(g, kCols);
    const Tensor stream = before + normalize(embed_tokens(g, branches), norms[0]);
    const Tensor normed = normalize(stream, norms[1]);
    for (const Weight& weight : weights) g.keep(linear(normed, weight));
    g.keep(stream + before);
  });
  s.add_step(kOneToken, {{0, 1}});
}

}  // namespace

void add_norm_cases(Cases& cases) {
  add_fused_and_separate(cases, "norm/heads-rope-cache", heads_into_attention);
  cases.push_back({"norm/rows-rope-cache", rows_into_attention});
  add_fused_and_separate(cases, "norm/epilogues", epilogues);
  cases.push_back({"norm/sandwich", sandwich});
  cases.push_back({"norm/near-misses", near_misses});
}

}  // namespace scoria::selftest
