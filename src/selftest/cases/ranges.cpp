// Numbers that overflow an f16 sum, or a driver's tanh and exp.
#include <fmt/format.h>

#include <algorithm>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

// 4096 pairs of 8 give 262144, four times the largest f16.
void large_sum(Scenario& s, std::string_view type) {
  constexpr int kTerms = 4096;
  constexpr int kRows = 4;
  const Weight weight =
      make_weight("selftest", weight_type(type), kRows, kTerms, std::vector<float>(std::size_t{kRows} * kTerms, 8));
  s.set_graph([=](Graph& g) { g.keep(linear(input(g, kTerms), weight)); });
  for (const auto& [shape, tokens] : {std::pair{kOneToken, 1}, {kFullChunk, 63}, {kFullChunk, 64}, {kFullChunk, 512}}) {
    std::ranges::fill(s.add_step(shape, {{0, tokens}}).input, 8.0F);
  }
}

// A row holds one number, so that a large one cannot hide the error of a small one.
void extreme_activations(Scenario& s) {
  constexpr int kCols = 32;
  constexpr std::array kExtremes{20.0F, -20.0F, 10000.0F, -10000.0F};
  const auto mean = [](float factor) {
    return f32_weight(kCols, std::vector<float>(std::size_t{kCols} * kCols, factor / kCols));
  };
  s.set_graph([weights = std::array{mean(1), mean(1), mean(0x1p-12F), mean(1)}](Graph& g) {
    const Tensor x = input(g, kCols);
    g.keep(gelu(linear(x, weights[0])));
    g.keep(silu(linear(x, weights[1])) * linear(x, weights[2]));
    g.keep(sigmoid(linear(x, weights[3])));
    for (const Tensor result : {gelu(x), silu(x), sigmoid(x), soft_cap(x, 30)}) g.keep(result);
  });
  for (const float extreme : kExtremes) {
    std::ranges::fill(s.add_step(kOneToken, {{0, 1}}).input, extreme);
    std::ranges::fill(s.add_step(kTiled, {{0, 9}}).input, extreme);
  }
}

// A block of zeros has no scale to divide by, and a row of them no norm.
void zeros(Scenario& s) {
  const Norm norm = s.norm(Norm::Kind::rms, 352);
  const Weight weight = s.matrix("Q4_0", 68, 352);
  s.set_graph([=](Graph& g) { g.keep(linear(normalize(input(g, 352), norm), weight)); });
  for (const NamedShape& named : kShapes) {
    std::ranges::fill(s.add_step(named.shape, {{0, 1}}).input, 0.0F);
    std::fill_n(s.add_step(named.shape, {{0, 1}}).input.begin(), 64, 0.0F);
  }
}

}  // namespace

void add_range_cases(Cases& cases) {
  for (const std::string_view type : {"F16", "Q4_0"}) {
    cases.push_back({fmt::format("range/large-sum/{}", type), [type](Scenario& s) { large_sum(s, type); }});
  }
  cases.push_back({"range/activations", extreme_activations});
  cases.push_back({"range/zeros", zeros});
}

}  // namespace scoria::selftest
