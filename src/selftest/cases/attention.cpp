// Attention alone: queries, keys and values are rows of embedding tables.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

struct Heads {
  int group;  // query heads per KV head
  int kv_heads;
  int dims;
  int window = 0;
  float cap = 0;
  bool sinks = false;
};

// Sinks that rival a long context's keys, one whose exponential overflows, and one of no weight.
Weight random_sinks(Scenario& s, int heads) {
  std::vector<float> sinks = s.normal(heads, 2, 5);
  sinks.front() = 100;
  sinks.back() = -100;
  return f32_weight(heads, sinks);
}

void set_attention(Scenario& s, Heads heads) {
  constexpr float kSharpness = 2;  // so that single keys matter even in a long context
  const int kv_cols = heads.kv_heads * heads.dims;
  const Weight queries = s.table("F32", kVocabulary, heads.group * kv_cols);
  const Weight keys = f32_weight(kv_cols, s.poisoned(kv_cols));
  const Weight values = f32_weight(kv_cols, s.poisoned(kv_cols));
  AttentionOptions options{.layer = s.layer(),
                           .head_dim = heads.dims,
                           .scale = kSharpness / std::sqrt(static_cast<float>(heads.dims)),
                           .window = heads.window,
                           .cap = heads.cap};
  if (heads.sinks) options.sinks = random_sinks(s, heads.group * heads.kv_heads);
  s.set_graph([=](Graph& g) {
    const std::array qkv{embed_tokens(g, queries), embed_tokens(g, keys), embed_tokens(g, values)};
    g.keep(causal_attention(qkv[0], qkv[1], qkv[2], options));
  });
}

// A sequence fills the next pages to be handed out with NaN, and gives them back.
void spoil_pages(Scenario& s, StepShape shape, int pages) {
  constexpr std::int32_t kSpoiler = kCache.sequences - 1;
  for (int left = pages * kPageTokens; left > 0; left -= shape.tokens) {
    s.add_spoiling_step(shape, {{kSpoiler, std::min(left, shape.tokens)}});
  }
  s.end_sequence(kSpoiler);
}

// Chunked prefill, ragged batches, and decoding across the end of a page.
void shallow(Scenario& s, Heads heads) {
  set_attention(s, heads);
  s.add_step(kTiled, {{3, 63}, {0, 1}, {1, 37}});
  s.add_step(kOneToken, {{3, 1}});
  s.add_step(kOneToken, {{3, 1}});
  s.add_step(kTiled, {{1, 3}, {3, 80}});
  s.add_step(kEightTokens, {{3, 1}, {2, 1}, {0, 4}, {1, 2}});
  s.add_step(kEightTokens, {{2, 1}, {3, 2}});
  s.add_step(kOneToken, {{4, 1}});
  s.add_step(kOneToken, {{3, 1}});
}

// Short sequences leave most parts of a split context empty.
void split(Scenario& s, Heads heads, int chunks) {
  set_attention(s, heads);
  for (int chunk = 0; chunk < chunks; ++chunk) s.add_step(deep(kTiled), {{0, 128}});
  s.add_step(deep(kOneToken), {{0, 1}});
  s.add_step(deep(kTiled), {{1, 70}, {0, 29}});
  s.add_step(deep(kEightTokens), {{1, 1}, {0, 3}, {2, 1}});
  s.add_step(deep(kOneToken), {{0, 1}});
  s.add_step(deep(kOneToken), {{3, 1}});
}

void window_frees_pages(Scenario& s) {
  constexpr int kWindow = 100;
  set_attention(s, {.group = 4, .kv_heads = 1, .dims = 64, .window = kWindow});
  for (const int tokens : {128, 35, 128, 90}) {
    for (const auto& [shape, count] : {std::pair{kTiled, tokens}, {kOneToken, 1}, {kEightTokens, 5}}) {
      s.add_step(deep(shape), {{0, count}});
      s.free_pages_outside(0, kWindow);
      spoil_pages(s, deep(kTiled), 2);
    }
  }
}

// A layer in each pool, and a later one that reads each again with queries of its own.
void shared(Scenario& s) {
  constexpr int kWindow = 21;
  const std::array queries{s.table("F32", kVocabulary, 3 * 64), s.table("F32", kVocabulary, 3 * 64)};
  const std::array tables{f32_weight(64, s.poisoned(64)), f32_weight(64, s.poisoned(64))};
  const AttentionOptions whole{.layer = s.layer(0), .head_dim = 64, .scale = 0.25F};
  const AttentionOptions windowed{.layer = s.layer(1), .head_dim = 64, .scale = 0.25F, .window = kWindow};
  s.set_graph([=](Graph& g) {
    const std::array q{embed_tokens(g, queries[0]), embed_tokens(g, queries[1])};
    const std::array kv{embed_tokens(g, tables[0]), embed_tokens(g, tables[1])};
    g.keep(causal_attention(q[0], kv[0], kv[1], whole));
    g.keep(causal_attention(q[0], kv[1], kv[0], windowed));
    g.keep(shared_attention(q[1], whole));
    g.keep(shared_attention(q[1], windowed));
  });
  s.add_step(kTiled, {{0, 100}, {1, 5}});
  s.free_pages_outside(0, kWindow);
  spoil_pages(s, kTiled, 1);
  s.add_chat_steps();
}

void stale_nan(Scenario& s) {
  set_attention(s, {.group = 4, .kv_heads = 1, .dims = 64});
  spoil_pages(s, deep(kTiled), 8);
  for (const StepShape shape : {kOneToken, deep(kOneToken)}) s.add_step(shape, {{0, 1}});
  s.add_step(kTiled, {{1, 63}, {2, 5}});
  s.add_step(kTiled, {{1, 2}, {3, 64}});
  for (const StepShape shape : {kEightTokens, deep(kEightTokens)}) s.add_step(shape, {{3, 1}, {1, 2}, {4, 1}});
}

void full_chunk(Scenario& s) {
  set_attention(s, {.group = 2, .kv_heads = 1, .dims = 64});
  spoil_pages(s, kFullChunk, 10);
  s.add_step(kFullChunk, {{0, 512}});
  s.add_step(kFullChunk, {{0, 65}});
}

}  // namespace

void add_attention_cases(Cases& cases) {
  const auto name = [](std::string_view kind, Heads heads) {
    return fmt::format("attention/{}/{}x{}x{}{}{}{}", kind, heads.kv_heads, heads.group, heads.dims,
                       heads.window > 0 ? "-window" : "", heads.cap > 0 ? "-cap" : "", heads.sinks ? "-sinks" : "");
  };
  for (const Heads heads : std::initializer_list<Heads>{{1, 3, 64},
                                                        {3, 3, 64},
                                                        {8, 1, 64},
                                                        {1, 2, 80},
                                                        {4, 2, 128},
                                                        {2, 1, 256},
                                                        {2, 2, 24},
                                                        {3, 1, 64, 21},
                                                        {2, 1, 256, 50, 3},
                                                        {8, 1, 64, 21, 0, true},
                                                        {4, 1, 512}}) {
    cases.push_back({name("shallow", heads), [=](Scenario& s) { shallow(s, heads); }});
  }
  for (const auto& [heads, chunks] : std::initializer_list<std::pair<Heads, int>>{{{1, 1, 64}, 9},
                                                                                  {{4, 2, 128}, 2},
                                                                                  {{8, 1, 64}, 3},
                                                                                  {{3, 1, 80}, 2},
                                                                                  {{1, 1, 256}, 2},
                                                                                  {{8, 1, 64, 0, 0, true}, 3},
                                                                                  {{2, 2, 24, 300, 3, true}, 4},
                                                                                  {{2, 1, 512}, 2}}) {
    cases.push_back({name("deep", heads), [=](Scenario& s) { split(s, heads, chunks); }});
  }
  cases.push_back({"attention/window-frees-pages", window_frees_pages});
  cases.push_back({"attention/shared", shared});
  cases.push_back({"attention/stale-nan", stale_nan});
  cases.push_back({"attention/512-tokens", full_chunk});
}

}  // namespace scoria::selftest
