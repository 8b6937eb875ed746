// Attention alone: queries, keys and values are rows of embedding tables.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

struct Heads {
  int group;  // query heads per KV head
  int kv_heads;
  int dims;
  int window = 0;
};

// Token 0, which no ordinary step has, is NaN throughout.
Weight poisoned_table(Scenario& s, int cols) {
  std::vector<float> numbers = s.normal(std::size_t{kVocabulary} * cols);
  std::fill_n(numbers.begin(), cols, std::numeric_limits<float>::quiet_NaN());
  return make_weight("selftest", weight_type("F32"), kVocabulary, cols, numbers);
}

void set_attention(Scenario& s, Heads heads) {
  constexpr float kSharpness = 2;  // so that single keys matter even in a long context
  const Weight queries = s.table("F32", kVocabulary, heads.group * heads.kv_heads * heads.dims);
  const Weight keys = poisoned_table(s, heads.kv_heads * heads.dims);
  const Weight values = poisoned_table(s, heads.kv_heads * heads.dims);
  const AttentionOptions options{.layer = s.layer(),
                                 .head_dim = heads.dims,
                                 .scale = kSharpness / std::sqrt(static_cast<float>(heads.dims)),
                                 .window = heads.window};
  s.set_graph([=](Graph& g) {
    const std::array qkv{embed_tokens(g, queries), embed_tokens(g, keys), embed_tokens(g, values)};
    g.keep(causal_attention(qkv[0], qkv[1], qkv[2], options));
  });
}

// A sequence fills the next pages to be handed out with NaN, and gives them back.
void spoil_pages(Scenario& s, StepShape shape, int pages) {
  constexpr std::int32_t kSpoiler = kCache.sequences - 1;
  for (int left = pages * kPageTokens; left > 0; left -= shape.tokens) {
    Batch& batch = s.add_step(shape, {{kSpoiler, std::min(left, shape.tokens)}});
    std::ranges::fill(batch.pieces[0].tokens, 0);
    batch.judged = false;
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
  s.add_step(kFewTokens, {{3, 1}, {2, 1}, {0, 4}, {1, 2}});
  s.add_step(kFewTokens, {{2, 1}, {3, 2}});
  s.add_step(kOneToken, {{4, 1}});
  s.add_step(kOneToken, {{3, 1}});
}

// Short sequences leave most parts of a split context empty.
void split(Scenario& s, Heads heads, int chunks) {
  set_attention(s, heads);
  for (int chunk = 0; chunk < chunks; ++chunk) s.add_step(deep(kTiled), {{0, 128}});
  s.add_step(deep(kOneToken), {{0, 1}});
  s.add_step(deep(kTiled), {{1, 70}, {0, 29}});
  s.add_step(deep(kFewTokens), {{1, 1}, {0, 3}, {2, 1}});
  s.add_step(deep(kOneToken), {{0, 1}});
  s.add_step(deep(kOneToken), {{3, 1}});
}

void window_frees_pages(Scenario& s) {
  constexpr int kWindow = 100;
  set_attention(s, {.group = 4, .kv_heads = 1, .dims = 64, .window = kWindow});
  for (const int tokens : {128, 35, 128, 90}) {
    for (const auto& [shape, count] : {std::pair{kTiled, tokens}, {kOneToken, 1}, {kFewTokens, 5}}) {
      s.add_step(deep(shape), {{0, count}});
      s.free_pages_outside(0, kWindow);
      spoil_pages(s, deep(kTiled), 2);
    }
  }
}

void stale_nan(Scenario& s) {
  set_attention(s, {.group = 4, .kv_heads = 1, .dims = 64});
  spoil_pages(s, deep(kTiled), 8);
  for (const StepShape shape : {kOneToken, deep(kOneToken)}) s.add_step(shape, {{0, 1}});
  s.add_step(kTiled, {{1, 63}, {2, 5}});
  s.add_step(kTiled, {{1, 2}, {3, 64}});
  for (const StepShape shape : {kFewTokens, deep(kFewTokens)}) s.add_step(shape, {{3, 1}, {1, 2}, {4, 1}});
}

void full_chunk(Scenario& s) {
  constexpr StepShape kChunk = deep({.tokens = 512, .outputs = 1});
  set_attention(s, {.group = 2, .kv_heads = 1, .dims = 64});
  spoil_pages(s, kChunk, 10);
  s.add_step(kChunk, {{0, 512}});
  s.add_step(kChunk, {{0, 65}});
}

}  // namespace

void add_attention_cases(Cases& cases) {
  const auto name = [](std::string_view kind, Heads heads) {
    return fmt::format("attention/{}/{}x{}x{}{}", kind, heads.kv_heads, heads.group, heads.dims,
                       heads.window > 0 ? "-window" : "");
  };
  for (const Heads heads : std::initializer_list<Heads>{
           {1, 3, 64}, {3, 3, 64}, {8, 1, 64}, {1, 2, 80}, {4, 2, 128}, {2, 1, 256}, {2, 2, 24}, {3, 1, 64, 21}}) {
    cases.push_back({name("shallow", heads), [=](Scenario& s) { shallow(s, heads); }});
  }
  for (const auto& [heads, chunks] : std::initializer_list<std::pair<Heads, int>>{
           {{1, 1, 64}, 9}, {{4, 2, 128}, 2}, {{8, 1, 64}, 3}, {{3, 1, 80}, 2}, {{1, 1, 256}, 2}}) {
    cases.push_back({name("deep", heads), [=](Scenario& s) { split(s, heads, chunks); }});
  }
  cases.push_back({"attention/window-frees-pages", window_frees_pages});
  cases.push_back({"attention/stale-nan", stale_nan});
  cases.push_back({"attention/512-tokens", full_chunk});
}

}  // namespace scoria::selftest
