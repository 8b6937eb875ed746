// Mixtures of experts.
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "graph/graph.hpp"
#include "graph/shape_checks.hpp"

namespace scoria {
namespace {

using namespace shapes;

constexpr std::string_view kOp = "mix_experts";

void check_like(const Weight& weight, const std::optional<Weight>& bias, const Weight& first,
                const std::optional<Weight>& first_bias) {
  check_matrix(kOp, weight, first.rows, first.cols);
  check_vector(kOp, bias, first.rows);
  if (weight.type != first.type || bias.has_value() != first_bias.has_value()) {
    fail(ErrorKind::unsupported,
         "{}: {} differs from the first expert's in its type or its bias. Convert the model again.", kOp,
         describe(weight));
  }
}

void check_experts(const std::vector<Expert>& experts, int cols) {
  const Expert& first = experts.front();
  const std::int64_t hidden = first.gate.rows;
  check_width(kOp, hidden);
  check_matrix(kOp, first.gate, hidden, cols);
  check_matrix(kOp, first.up, hidden, cols);
  check_matrix(kOp, first.down, cols, hidden);
  for (const Expert& expert : experts) {
    check_like(expert.gate, expert.gate_bias, first.gate, first.gate_bias);
    check_like(expert.up, expert.up_bias, first.up, first.up_bias);
    check_like(expert.down, expert.down_bias, first.down, first.down_bias);
  }
}

}  // namespace

Tensor mix_experts(Tensor x, Tensor scores, Mixture mixture) {
  const std::int64_t count = std::ssize(mixture.experts);
  check_range(kOp, "experts", count, kMaxExperts);
  check_range(kOp, "experts for a token", mixture.chosen, std::min(kMaxChosenExperts, static_cast<int>(count)));
  check_beside(kOp, x, scores, count);
  check_experts(mixture.experts, x.cols());
  check_vector(kOp, mixture.expert_scales, count);
  const Tensor out = shaped_like(kOp, x);
  out.graph->add_op(op::Experts{
      .in = x.id, .scores = scores.id, .mixture = std::make_shared<const Mixture>(std::move(mixture)), .out = out.id});
  return out;
}

}  // namespace scoria
