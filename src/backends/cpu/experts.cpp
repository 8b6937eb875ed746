// A token's visit to an expert is a row of the products. Visits are sorted by expert, so that each expert's weights are
// read once. There are two stages of products, and then one that adds up each token's visits.
#include "backends/cpu/experts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "backends/cpu/row_ops.hpp"

namespace scoria::cpu {
namespace {

enum Role : std::uint8_t { kGate, kUp, kDown, kRoles };

Operand::Forms forms_for(std::span<const ResidentMatrix> matrices, std::initializer_list<Role> roles) {
  Operand::Forms forms;
  for (const Role role : roles) forms.include(matrices[role]);
  return forms;
}

// An expert that has visits.
struct Host {
  std::int32_t expert;
  std::int32_t first_visit;
  std::int32_t visits;
};

struct Visits {
  std::span<Route> routes;      // by token
  std::span<std::int32_t> row;  // [tokens, chosen]
  std::span<Host> hosts;
};

Visits plan_visits(Team& team, const Mixture& mixture, Matrix scores, Scratch& memory) {
  Visits visits{.routes = memory.take<Route>(scores.rows),
                .row = memory.take<std::int32_t>(scores.rows * mixture.chosen),
                .hosts = memory.take<Host>(scores.cols)};
  team.run_rows(scores.rows, 8 * scores.cols, [&](std::int64_t token, Scratch /*unused*/) {
    visits.routes[token] = route_token(mixture, scores.row(token));
  });

  std::array<std::int32_t, kMaxExperts> next;  // first each expert's visits, then the row of its next one
  std::fill_n(next.begin(), scores.cols, 0);
  for (const Route& route : visits.routes) {
    for (int rank = 0; rank < mixture.chosen; ++rank) ++next[route.experts[rank]];
  }
  std::size_t hosts = 0;
  for (std::int32_t expert = 0, first = 0; expert < scores.cols; ++expert) {
    if (next[expert] > 0) visits.hosts[hosts++] = {expert, first, next[expert]};
    first += std::exchange(next[expert], first);
  }
  visits.hosts = visits.hosts.first(hosts);
  for (std::size_t index = 0; const Route& route : visits.routes) {
    for (int rank = 0; rank < mixture.chosen; ++rank) visits.row[index++] = next[route.experts[rank]]++;
  }
  return visits;
}

// Gives each visit its token's row.
void spread(Team& team, const op::Experts& op, Matrix in, const Visits& visits, const Operand& to) {
  const int chosen = op.mixture->chosen;
  team.run_rows(in.rows, in.cols, [&](std::int64_t token, Scratch scratch) {
    const std::span<const std::int32_t> rows = visits.row.subspan(token * chosen, chosen);
    to.store(team.kernels(), rows[0], 0, normed_row(team.kernels(), in.row(token), op.norm, scratch));
    for (const std::int32_t row : rows.subspan(1)) to.copy(rows[0], row);
  });
}

// In the order of each token's own route, which its neighbours cannot change.
void gather(Team& team, int chosen, const Visits& visits, Matrix results, const ExpertOperands& operands) {
  const Kernels& kernels = team.kernels();
  const Matrix out = operands.out;
  const std::int64_t width = out.rows < team.size() ? 256 : out.cols;
  const std::int64_t strips = ceil_div(out.cols, width);
  team.run(out.rows * strips, [&](std::int64_t index, Scratch /*unused*/) {
    const std::int64_t token = index / strips;
    const std::int64_t col = index % strips * width;
    const std::span<float> sums = out.row(token).subspan(col, std::min(width, out.cols - col));
    std::ranges::fill(sums, 0.0F);
    for (int rank = 0; rank < chosen; ++rank) {
      kernels.blend(sums, 1, &results.row(visits.row[token * chosen + rank])[col], visits.routes[token].weights[rank]);
    }
    if (operands.residual.data != nullptr) kernels.add(sums, &operands.residual.row(token)[col]);
  });
}

}  // namespace

Route route_token(const Mixture& mixture, std::span<const float> scores) {
  std::array<std::int32_t, kMaxExperts> storage;
  const std::span<std::int32_t> order = std::span(storage).first(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + mixture.chosen, {}, [&](std::int32_t expert) {
    const bool is_number = !std::isnan(scores[expert]);
    return std::tuple(is_number, is_number ? -scores[expert] : 0.0F, expert);
  });

  const auto odds = [&](std::int32_t expert) { return std::exp(double{scores[expert]} - scores[order.front()]); };
  double total = 0;
  for (const std::int32_t expert : mixture.renormalize ? order.first(mixture.chosen) : order) total += odds(expert);

  Route route{};
  for (int rank = 0; rank < mixture.chosen; ++rank) {
    const std::int32_t expert = order[rank];
    float factor = 1;
    if (mixture.expert_scales) decode_part(*mixture.expert_scales, expert, {&factor, 1});
    route.experts[rank] = expert;
    route.weights[rank] = static_cast<float>(odds(expert) / total * factor);
  }
  return route;
}

std::size_t experts_bytes(const Mixture& mixture, std::span<const ResidentMatrix> matrices, std::int64_t tokens) {
  const std::int64_t visits = tokens * mixture.chosen;
  const Weight& gate = mixture.experts.front().gate;
  return Scratch::bytes_for<Route>(tokens) + Scratch::bytes_for<std::int32_t>(visits) +
         Scratch::bytes_for<Host>(std::ssize(mixture.experts)) +
         Operand::bytes_for(forms_for(matrices, {kDown}), visits, gate.rows) +
         std::max(Operand::bytes_for(forms_for(matrices, {kGate, kUp}), visits, gate.cols),
                  Scratch::bytes_for<float>(visits * gate.cols));
}

void mix_experts(Team& team, Multiplier& multiplier, const op::Experts& op, const ExpertOperands& operands,
                 Scratch memory) {
  const Kernels& kernels = team.kernels();
  const Mixture& mixture = *op.mixture;
  const Visits visits = plan_visits(team, mixture, operands.scores, memory);
  const std::int64_t count = std::ssize(visits.row);
  const auto matrix = [&](const Host& host, Role role) { return &operands.matrices[host.expert * kRoles + role]; };
  const Operand hidden =
      Operand::make(forms_for(operands.matrices, {kDown}), count, mixture.experts.front().gate.rows, memory);
  const Matrix results = Scratch(memory).matrix(count, operands.in.cols);  // they take the place of the inputs
  const Operand inputs = Operand::make(forms_for(operands.matrices, {kGate, kUp}), count, operands.in.cols, memory);
  spread(team, op, operands.in, visits, inputs);

  multiplier.clear();
  for (const Host& host : visits.hosts) {
    multiplier.add(
        {inputs.slice(host.first_visit, host.visits), matrix(host, kGate), matrix(host, kUp), kGroupWeights});
  }
  multiplier.run(team, [&](const Piece& piece, const Sums& sums) {
    const Host& host = visits.hosts[piece.index];
    const Expert& expert = mixture.experts[host.expert];
    for (std::int64_t i = 0; i < piece.tokens; ++i) {
      if (expert.gate_bias) add_bias(kernels, sums.row(i), *expert.gate_bias, piece.first_row);
      if (expert.up_bias) add_bias(kernels, sums.up_row(i), *expert.up_bias, piece.first_row);
      kernels.activate(sums.row(i), mixture.activation, sums.up_row(i).data());
      hidden.store(kernels, host.first_visit + piece.first_token + i, piece.first_row, sums.row(i));
    }
  });

  multiplier.clear();
  for (const Host& host : visits.hosts)
    multiplier.add({hidden.slice(host.first_visit, host.visits), matrix(host, kDown)});
  multiplier.run(team, [&](const Piece& piece, const Sums& sums) {
    const Host& host = visits.hosts[piece.index];
    const std::optional<Weight>& bias = mixture.experts[host.expert].down_bias;
    for (std::int64_t i = 0; i < piece.tokens; ++i) {
      if (bias) add_bias(kernels, sums.row(i), *bias, piece.first_row);
      std::ranges::copy(sums.row(i), &results.row(host.first_visit + piece.first_token + i)[piece.first_row]);
    }
  });
  gather(team, mixture.chosen, visits, results, operands);
}

}  // namespace scoria::cpu
