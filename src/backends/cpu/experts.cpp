#include "backends/cpu/experts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "backends/cpu/parallel.hpp"
#include "backends/cpu/row_ops.hpp"

namespace scoria::cpu {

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

  thread_local Scratch scratch;
  const float* factors = mixture.expert_scales ? scratch.decode(*mixture.expert_scales, 0, 1).data : nullptr;
  Route route{};
  for (int rank = 0; rank < mixture.chosen; ++rank) {
    const std::int32_t expert = order[rank];
    route.experts[rank] = expert;
    route.weights[rank] = static_cast<float>(odds(expert) / total * (factors == nullptr ? 1 : factors[expert]));
  }
  return route;
}

void ExpertMixer::plan_visits(ThreadPool& pool, const Mixture& mixture, Matrix scores) {
  routes_.resize(static_cast<std::size_t>(scores.rows));
  parallel_for(pool, scores.rows,
               [&](std::int64_t token) { routes_[token] = route_token(mixture, scores.row(token)); });
  visits_.clear();
  for (std::int32_t token = 0; token < scores.rows; ++token) {
    for (std::int32_t rank = 0; rank < mixture.chosen; ++rank) {
      visits_.push_back({.expert = routes_[token].experts[rank], .token = token, .rank = rank});
    }
  }
  std::ranges::sort(visits_);
  visit_of_.resize(visits_.size());
  for (std::int32_t index = 0; const Visit& visit : visits_) {
    visit_of_[visit.token * mixture.chosen + visit.rank] = index++;
  }
}

void ExpertMixer::project(ThreadPool& pool, const Mixture& mixture, Matrix in, Weight Expert::* weight, Matrix out) {
  batch_.clear();
  batch_.reserve(mixture.experts.size());
  for (std::int64_t first = 0; first < std::ssize(visits_);) {
    const std::int32_t expert = visits_[first].expert;
    const std::int64_t count = std::ranges::upper_bound(visits_, expert, {}, &Visit::expert) - visits_.begin() - first;
    batch_.push_back(
        {.x = in.slice(first, count), .weight = &(mixture.experts[expert].*weight), .out = out.slice(first, count)});
    first += count;
  }
  matmul(pool, batch_);
}

void ExpertMixer::mix(ThreadPool& pool, const Mixture& mixture, Matrix x, Matrix scores, Matrix out) {
  plan_visits(pool, mixture, scores);
  const std::int64_t visits = std::ssize(visits_);
  const Matrix rows = rows_.matrix(visits, x.cols);
  const Matrix gates = gates_.matrix(visits, mixture.experts.front().gate.rows);
  const Matrix ups = ups_.matrix(visits, gates.cols);
  for (std::int64_t index = 0; index < visits; ++index) {
    std::ranges::copy(x.row(visits_[index].token), rows.row(index).begin());
  }

  project(pool, mixture, rows, &Expert::gate, gates);
  project(pool, mixture, rows, &Expert::up, ups);
  parallel_for(pool, visits, [&](std::int64_t index) {
    const Expert& expert = mixture.experts[visits_[index].expert];
    if (expert.gate_bias) add_bias(gates.row(index), *expert.gate_bias);
    if (expert.up_bias) add_bias(ups.row(index), *expert.up_bias);
    activate_and_gate(gates.row(index), mixture.activation, ups.row(index));
  });
  project(pool, mixture, gates, &Expert::down, rows);

  // In the order of each token's own route, which its neighbours cannot change.
  parallel_for(pool, x.rows, [&](std::int64_t token) {
    std::ranges::fill(out.row(token), 0.0F);
    for (int rank = 0; rank < mixture.chosen; ++rank) {
      const Expert& expert = mixture.experts[routes_[token].experts[rank]];
      const std::span<float> row = rows.row(visit_of_[token * mixture.chosen + rank]);
      if (expert.down_bias) add_bias(row, *expert.down_bias);
      scale(row, routes_[token].weights[rank]);
      add(out.row(token), row);
    }
  });
}

}  // namespace scoria::cpu
