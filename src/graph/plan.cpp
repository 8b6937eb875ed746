#include "graph/plan.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/overloaded.hpp"

namespace scoria {
namespace {

using Ids = std::vector<ValueId>;

bool same_bytes(const std::optional<Weight>& left, const std::optional<Weight>& right) {
  if (!left || !right) return !left && !right;
  return left->data == right->data && left->type == right->type && left->rows == right->rows &&
         left->cols == right->cols;
}

Ids present(std::initializer_list<std::optional<ValueId>> candidates) {
  Ids ids;
  for (const std::optional<ValueId>& id : candidates) {
    if (id) ids.push_back(*id);
  }
  return ids;
}

}  // namespace

bool Norm::operator==(const Norm& other) const {
  return kind == other.kind && eps == other.eps && head_dim == other.head_dim && same_bytes(scale, other.scale) &&
         same_bytes(shift, other.shift);
}

std::vector<ValueId> inputs_of(const Op& op) {
  return std::visit(
      Overloaded{
          [](const op::Input&) { return Ids{}; },
          [](const op::Embed&) { return Ids{}; },
          [](const op::Product& product) {
            Ids ids{product.in};
            for (const op::Projection& projection : product.projections) {
              if (projection.residual) ids.push_back(*projection.residual);
            }
            return ids;
          },
          [](const op::Normalize& norm) { return present({norm.in, norm.factor, norm.residual}); },
          [](const op::Experts& mix) { return present({mix.in, mix.scores, mix.residual}); },
          [](const op::DeltaRule& rule) { return Ids{rule.qkv, rule.decay, rule.strength}; },
          [](const op::SelectiveScan& scan) { return Ids{scan.in, scan.interval, scan.write, scan.read}; },
          [](const op::Binary& binary) { return Ids{binary.left, binary.right}; },
          [](const op::Attention& mix) { return Ids{mix.queries, mix.keys, mix.values}; },
          [](const op::Sample& sample) { return Ids{sample.logits}; },
          [](const auto& unary) { return Ids{unary.in}; },
      },
      op);
}

std::vector<ValueId> outputs_of(const Op& op) {
  return std::visit(Overloaded{
                        [](const op::Product& product) {
                          Ids ids;
                          for (const op::Projection& projection : product.projections) ids.push_back(projection.out);
                          return ids;
                        },
                        [](const op::Sample&) { return Ids{}; },
                        [](const auto& other) { return Ids{other.out}; },
                    },
                    op);
}

bool is_recurrent(const Op& op) {
  return std::holds_alternative<op::Convolve>(op) || std::holds_alternative<op::DeltaRule>(op) ||
         std::holds_alternative<op::SelectiveScan>(op);
}

CacheNeeds cache_needs(const Plan& plan) {
  CacheNeeds needs{.recurrent = std::ranges::any_of(plan.ops, is_recurrent)};
  for (const Op& op : plan.ops) {
    if (const auto* mix = std::get_if<op::Attention>(&op)) {
      needs.whole = needs.whole || mix->window == 0;
      needs.window = std::max(needs.window, mix->window);
      needs.cols[plan.value(mix->keys).pool] += 2 * plan.value(mix->keys).cols;
    }
  }
  return needs;
}

}  // namespace scoria
