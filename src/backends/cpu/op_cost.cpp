#include "backends/cpu/op_cost.hpp"

#include <fmt/format.h>

#include <set>
#include <string>
#include <utility>

#include "backends/cpu/experts.hpp"
#include "backends/cpu/recurrences.hpp"
#include "base/overloaded.hpp"

namespace scoria::cpu {
namespace {

KernelTime product_cost(const op::Product& product, const Executor& executor) {
  const auto tokens = static_cast<std::uint64_t>(executor.matrix(product.in).rows);
  KernelTime cost{.name = "matmul"};
  for (const op::Projection& projection : product.projections) {
    const Weight& weight = projection.weight;
    const std::uint64_t matrices = projection.up ? 2 : 1;
    cost.name += fmt::format(" {} {}x{}{}", weight.type->name, weight.rows, weight.cols, projection.up ? " gated" : "");
    cost.bytes += matrices * weight.bytes();
    cost.flops += matrices * 2 * tokens * weight.rows * weight.cols;
  }
  return cost;
}

KernelTime attention_cost(const op::Attention& attention, const Executor& executor) {
  std::uint64_t seen = 0;
  for (const TokenPlace& place : executor.places()) {
    seen += place.last_seen(attention.bidirectional) - place.first_seen(attention.window) + 1;
  }
  const int query_cols = executor.plan().value(attention.queries).cols;
  const int key_cols = executor.plan().value(attention.keys).cols;
  const int dims = attention.head_dim;
  return {.name = fmt::format("attention {}/{}x{}", query_cols / dims, key_cols / dims, dims),
          .bytes = 2 * seen * executor.cache(attention.keys).page_bytes() / kPageTokens,
          .flops = 4 * seen * query_cols};
}

KernelTime experts_cost(const op::Experts& experts, const Executor& executor) {
  const Mixture& mixture = *experts.mixture;
  const Expert& expert = mixture.experts.front();
  const Matrix scores = executor.matrix(experts.scores);
  std::set<std::int32_t> used;
  for (std::int64_t token = 0; token < scores.rows; ++token) {
    const Route route = route_token(mixture, scores.row(token));
    used.insert(route.experts.begin(), route.experts.begin() + mixture.chosen);
  }
  return {
      .name = fmt::format("experts {} {}/{}x{}x{}", expert.gate.type->name, mixture.chosen, mixture.experts.size(),
                          expert.gate.rows, expert.gate.cols),
      .bytes = used.size() * (expert.gate.bytes() + expert.up.bytes() + expert.down.bytes()),
      .flops = static_cast<std::uint64_t>(scores.rows * mixture.chosen * 3 * 2 * expert.gate.rows * expert.gate.cols)};
}

// Each span reads its state once, and each token does `flops` for every number in it.
template <typename Recurrence>
KernelTime recurrence_cost(std::string name, const Recurrence& op, std::uint64_t flops, const Executor& executor) {
  const auto size = static_cast<std::uint64_t>(state_size(op, executor.kernels()));
  return {.name = std::move(name),
          .bytes = sizeof(float) * size * executor.spans().size(),
          .flops = flops * size * executor.places().size()};
}

}  // namespace

KernelTime cost_of(const Op& op, const Executor& executor) {
  return std::visit(
      Overloaded{
          [&](const op::Product& product) { return product_cost(product, executor); },
          [&](const op::Attention& attention) { return attention_cost(attention, executor); },
          [&](const op::Experts& experts) { return experts_cost(experts, executor); },
          [&](const op::Convolve& conv) {
            return recurrence_cost(fmt::format("convolve {}x{}", conv.taps.rows, conv.taps.cols), conv, 2, executor);
          },
          [&](const op::DeltaRule& rule) {
            const DeltaNet& net = rule.net;
            return recurrence_cost(fmt::format("delta_rule {}x{}x{}", net.value_heads, net.key_dim, net.value_dim),
                                   rule, 7, executor);
          },
          [&](const op::SelectiveScan& selective) {
            const Weight& rates = selective.rates;
            return recurrence_cost(fmt::format("selective_scan {}x{}", rates.rows, rates.cols), selective, 7, executor);
          },
          [&](const op::Embed& embed) {
            return KernelTime{.name = fmt::format("embed {}", embed.table.type->name),
                              .bytes = embed.table.row_bytes() * executor.places().size()};
          },
          [](const op::Input&) { return KernelTime{.name = "input"}; },
          [](const op::Normalize&) { return KernelTime{.name = "normalize"}; },
          [](const op::AddBias&) { return KernelTime{.name = "add_bias"}; },
          [](const op::Activate&) { return KernelTime{.name = "activate"}; },
          [](const op::Scale&) { return KernelTime{.name = "scale"}; },
          [](const op::SoftCap&) { return KernelTime{.name = "soft_cap"}; },
          [](const op::Columns&) { return KernelTime{.name = "columns"}; },
          [](const op::Binary&) { return KernelTime{.name = "binary"}; },
          [](const op::Rotate&) { return KernelTime{.name = "rope"}; },
          [](const op::CacheWrite&) { return KernelTime{.name = "cache_write"}; },
          [](const op::SelectOutputs&) { return KernelTime{.name = "select_outputs"}; },
          [](const op::Sample&) { return KernelTime{.name = "sample"}; },
      },
      op);
}

}  // namespace scoria::cpu
