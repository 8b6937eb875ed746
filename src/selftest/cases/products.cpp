// Embeddings and bare products, for every weight type.
#include <fmt/format.h>

#include "selftest/cases.hpp"
#include "selftest/random_weight.hpp"

namespace scoria::selftest {
namespace {

constexpr int kRows = 132;       // ends just inside a tile
constexpr int kLongSum = 16640;  // more than a workgroup's shared memory holds in f16

// An odd number of the smallest pieces that the type allows.
int awkward_cols(const WeightType& type) {
  if (!type.quantized()) return 25 * kWidthMultiple;
  return (type.block_weights == kGroupWeights ? 11 : 3) * type.block_weights;
}

void set_product(Scenario& s, std::string_view type, int rows, int cols) {
  s.set_graph([weight = s.matrix(type, rows, cols), cols](Graph& g) { g.keep(linear(input(g, cols), weight)); });
}

void embedding(Scenario& s, const WeightType& type) {
  const Weight tokens = s.table(type.name, kVocabulary, awkward_cols(type));
  const Weight positions = s.table(type.name, 16, awkward_cols(type));
  s.set_graph([=](Graph& g) {
    g.keep(embed_tokens(g, tokens));
    g.keep(embed_positions(g, positions));
  });
  s.add_step(kEightTokens, {{0, 2}}).pieces[0].tokens = {kVocabulary - 1, 0};
  s.add_usual_steps(kEightTokens);
}

void long_sum(Scenario& s, std::string_view type) {
  const Norm norm = s.norm(Norm::Kind::rms, kLongSum);
  const Weight weight = s.matrix(type, 36, kLongSum);
  s.set_graph([=](Graph& g) { g.keep(linear(normalize(input(g, kLongSum), norm), weight)); });
  s.add_step(kOneToken, {{0, 1}});
  s.add_step(kEightTokens, {{0, 7}});
  s.add_step(kTiled, {{0, 9}});
}

void full_chunk(Scenario& s) {
  set_product(s, "Q4_K", 2 * kRows, 256);
  s.add_step(kFullChunk, {{0, 512}});
  s.add_step(kFullChunk, {{0, 257}});
}

// As many as a reply has with its longest draft.
void sixteen_tokens(Scenario& s) {
  constexpr StepShape kShape{.tokens = kMaxReplySpan, .outputs = 1, .depth = kShallow, .decoding = true};
  set_product(s, "Q4_K", kRows, 768);
  s.add_step(kShape, {{0, kMaxReplySpan}});
  s.add_step(kShape, {{0, 4}, {1, 5}});
}

// In f16 these weights keep 9 bits, but their scales would keep 2. Large inputs bring the results back near 1.
void small_scales(Scenario& s) {
  constexpr int kCols = 256;
  std::mt19937 random(1);
  const Weight weight = random_blocks(random, weight_type("Q8_K"), kRows, kCols, 2e-5F);
  Norm norm = s.norm(Norm::Kind::rms, kCols);
  norm.scale = f32_weight(kCols, s.normal(kCols, 1000));
  s.set_graph([=](Graph& g) { g.keep(linear(normalize(input(g, kCols), norm), weight)); });
  s.add_step(kTiled, {{0, 9}});
}

// One table embeds tokens and scores them, and its rows are no multiple of anything.
void tied_head(Scenario& s) {
  const Weight table = s.matrix("Q6_K", kVocabulary + 1, 256);
  const Norm norm = s.norm(Norm::Kind::rms, 256);
  s.set_graph([=](Graph& g) { g.keep(linear(normalize(select_outputs(embed_tokens(g, table)), norm), table)); });
  s.add_step(kOneToken, {{0, 1}}).draws = {{.row = 0}};
  s.add_step(kTiled, {{0, 70}, {1, 30}}).draws = {{.row = 69}, {.row = 0}, {.row = 99}};
  s.add_step(kTiled, {{0, 20}});
  Batch& every_row = s.add_step({.tokens = 64, .outputs = 64, .depth = kShallow}, {{2, 63}});
  for (std::int32_t row = 0; row < 63; ++row) every_row.draws.push_back({.row = row});
}

}  // namespace

void add_product_cases(Cases& cases) {
  for (const WeightType& type : weight_types()) {
    cases.push_back({fmt::format("embed/{}", type.name), [&type](Scenario& s) { embedding(s, type); }});
  }
  for (const WeightType& type : weight_types()) {
    add_for_each_shape(cases, fmt::format("product/{}", type.name),
                       [&type](Scenario& s) { set_product(s, type.name, kRows, awkward_cols(type)); });
  }
  for (const std::string_view type : {"F16", "Q4_K"}) {
    cases.push_back({fmt::format("product/{}/long-sum", type), [type](Scenario& s) { long_sum(s, type); }});
  }
  cases.push_back({"product/Q4_K/16-tokens", sixteen_tokens});
  cases.push_back({"product/Q4_K/512-tokens", full_chunk});
  cases.push_back({"product/Q8_K/small-scales", small_scales});
  cases.push_back({"product/Q6_K/tied-head", tied_head});
}

}  // namespace scoria::selftest
