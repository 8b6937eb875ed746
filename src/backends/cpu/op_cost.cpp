#include "backends/cpu/op_cost.hpp"

#include <fmt/format.h>

#include "base/overloaded.hpp"

namespace scoria::cpu {
namespace {

using Weights = std::vector<Weight>;

void add_norm(Weights& weights, const Norm& norm) {
  weights.push_back(norm.scale);
  if (norm.shift) weights.push_back(*norm.shift);
}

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
  for (const TokenPlace& place : executor.places()) seen += place.position - place.first_seen(attention.window) + 1;
  const int query_cols = executor.plan().value(attention.queries).cols;
  const int key_cols = executor.plan().value(attention.keys).cols;
  const int dims = attention.head_dim;
  return {.name = fmt::format("attention {}/{}x{}", query_cols / dims, key_cols / dims, dims),
          .bytes = 2 * seen * key_cols * sizeof(float),
          .flops = 4 * seen * query_cols};
}

}  // namespace

std::vector<Weight> weights_of(const Op& op) {
  Weights weights;
  std::visit(Overloaded{
                 [&](const op::Embed& embed) { weights.push_back(embed.table); },
                 [&](const op::Normalize& normalize) { add_norm(weights, normalize.norm); },
                 [&](const op::AddBias& add) { weights.push_back(add.bias); },
                 [&](const op::Rotate& rotate) { weights.push_back(rotate.rope.table); },
                 [&](const op::Product& product) {
                   if (product.norm) add_norm(weights, *product.norm);
                   for (const op::Projection& projection : product.projections) {
                     weights.push_back(projection.weight);
                     if (projection.bias) weights.push_back(*projection.bias);
                     if (projection.rope) weights.push_back(projection.rope->table);
                     if (projection.up) weights.push_back(*projection.up);
                   }
                 },
                 [](const auto&) {},
             },
             op);
  return weights;
}

KernelTime cost_of(const Op& op, const Executor& executor) {
  return std::visit(Overloaded{
                        [&](const op::Product& product) { return product_cost(product, executor); },
                        [&](const op::Attention& attention) { return attention_cost(attention, executor); },
                        [&](const op::Embed& embed) {
                          return KernelTime{.name = fmt::format("embed {}", embed.table.type->name),
                                            .bytes = embed.table.row_bytes() * executor.places().size()};
                        },
                        [](const op::Input&) { return KernelTime{.name = "input"}; },
                        [](const op::Normalize&) { return KernelTime{.name = "normalize"}; },
                        [](const op::AddBias&) { return KernelTime{.name = "add_bias"}; },
                        [](const op::Activate&) { return KernelTime{.name = "activate"}; },
                        [](const op::Binary&) { return KernelTime{.name = "binary"}; },
                        [](const op::Rotate&) { return KernelTime{.name = "rope"}; },
                        [](const op::CacheWrite&) { return KernelTime{.name = "cache_write"}; },
                        [](const op::SelectOutputs&) { return KernelTime{.name = "select_outputs"}; },
                        [](const op::Sample&) { return KernelTime{.name = "sample"}; },
                    },
                    op);
}

}  // namespace scoria::cpu
