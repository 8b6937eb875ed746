#include "graph/plan.hpp"

#include "base/overloaded.hpp"

namespace scoria {
namespace {

using Ids = std::vector<ValueId>;

bool same_bytes(const Weight& left, const Weight& right) {
  return left.data == right.data && left.type == right.type && left.rows == right.rows && left.cols == right.cols;
}

}  // namespace

bool Norm::operator==(const Norm& other) const {
  const bool same_shift = shift && other.shift ? same_bytes(*shift, *other.shift) : !shift && !other.shift;
  return kind == other.kind && eps == other.eps && same_bytes(scale, other.scale) && same_shift;
}

std::vector<ValueId> inputs_of(const Op& op) {
  return std::visit(Overloaded{
                        [](const op::Input&) { return Ids{}; },
                        [](const op::Embed&) { return Ids{}; },
                        [](const op::Product& product) {
                          Ids ids{product.in};
                          for (const op::Projection& projection : product.projections) {
                            if (projection.residual) ids.push_back(*projection.residual);
                          }
                          return ids;
                        },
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

}  // namespace scoria
