#include "selftest/reference/experts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace scoria::selftest {
namespace {

// Each expert's share of a token's output: 0 unless it is chosen.
Row shares_of(const Mixture& mixture, Row scores) {
  std::vector<std::size_t> ranking(scores.size());
  std::iota(ranking.begin(), ranking.end(), 0);
  std::ranges::stable_sort(ranking, std::greater{}, [&](std::size_t expert) { return scores[expert]; });

  softmax(scores);
  for (const std::size_t expert : std::span(ranking).subspan(mixture.chosen)) scores[expert] = 0;
  const double total = mixture.renormalize ? std::reduce(scores.begin(), scores.end()) : 1;
  for (double& share : scores) share /= total;
  if (mixture.expert_scales) {
    std::ranges::transform(scores, row_of(*mixture.expert_scales, 0), scores.begin(), std::multiplies{});
  }
  return scores;
}

double gated(double gate, double up, Activation activation) {
  if (activation != Activation::clamped_silu) return activated(gate, activation) * up;
  gate = std::min(gate, 7.0);
  return gate * sigmoid(1.702 * gate) * (std::clamp(up, -7.0, 7.0) + 1);
}

Table apply_expert(const Expert& expert, Activation activation, const Table& in, Arithmetic arithmetic) {
  const auto affine = [&](const Table& rows, const Weight& weight, const std::optional<Weight>& bias) {
    Table out = product(rows, weight, arithmetic);
    if (bias) add_bias(out, *bias);
    for (Row& row : out) round_value(row, arithmetic);
    return out;
  };
  Table hidden = affine(in, expert.gate, expert.gate_bias);
  const Table up = affine(in, expert.up, expert.up_bias);
  for (std::size_t row = 0; row < hidden.size(); ++row) {
    std::ranges::transform(hidden[row], up[row], hidden[row].begin(),
                           [&](double gate, double factor) { return gated(gate, factor, activation); });
    round_value(hidden[row], arithmetic);
  }
  return affine(hidden, expert.down, expert.down_bias);
}

}  // namespace

Table mix(const Mixture& mixture, const Table& in, const Table& scores, Arithmetic arithmetic) {
  Table shares;
  for (const Row& row : scores) shares.push_back(shares_of(mixture, row));

  Table out(in.size(), Row(mixture.experts.front().down.rows));
  for (std::size_t expert = 0; expert < mixture.experts.size(); ++expert) {
    std::vector<std::size_t> tokens;
    Table rows;
    for (std::size_t token = 0; token < in.size(); ++token) {
      if (shares[token][expert] == 0) continue;
      tokens.push_back(token);
      rows.push_back(in[token]);
    }
    if (tokens.empty()) continue;
    rows = apply_expert(mixture.experts[expert], mixture.activation, rows, arithmetic);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      Row& sum = out[tokens[i]];
      for (std::size_t col = 0; col < sum.size(); ++col) sum[col] += shares[tokens[i]][expert] * rows[i][col];
    }
  }
  return out;
}

}  // namespace scoria::selftest
