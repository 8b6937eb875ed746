// The ops that carry state from step to step.
#include <algorithm>

#include "base/error.hpp"
#include "graph/graph.hpp"
#include "graph/shape_checks.hpp"

namespace scoria {
namespace {

using namespace shapes;

constexpr int kMaxHeads = 1024;

// Two ops with one state would each find the other's.
int claim_state(std::string_view op, const Graph& graph, int state) {
  const auto has_it = [&](const auto& other) {
    if constexpr (requires { other.state; }) return other.state == state;
    return false;
  };
  if (state < 0 || std::ranges::any_of(graph.plan().ops, [&](const Op& other) { return std::visit(has_it, other); })) {
    fail(ErrorKind::invalid_argument, "{}: the state of layer {} is taken. Give each call its own layer.", op,
         state / 2);
  }
  return state;
}

}  // namespace

Tensor convolve_silu(Tensor x, const Weight& taps, const std::optional<Weight>& bias, int layer) {
  constexpr std::string_view kOp = "convolve_silu";
  check_per_token(kOp, x);
  check_range(kOp, "taps", taps.cols, kMaxTaps);
  check_matrix(kOp, taps, x.cols(), taps.cols);
  check_vector(kOp, bias, x.cols());
  const int state = claim_state(kOp, *x.graph, 2 * layer);
  const Tensor out = shaped_like(kOp, x);
  out.graph->add_op(op::Convolve{.in = x.id, .taps = taps, .bias = bias, .state = state, .out = out.id});
  return out;
}

Tensor delta_rule(Tensor qkv, Tensor decay, Tensor strength, const DeltaNet& net, int layer) {
  constexpr std::string_view kOp = "delta_rule";
  for (const int dim : {net.key_dim, net.value_dim}) {
    check_range(kOp, "dims in a head", dim, kMaxStateDim);
    check_width(kOp, dim);
  }
  for (const int heads : {net.key_heads, net.value_heads}) check_range(kOp, "heads", heads, kMaxHeads);
  if (net.value_heads % net.key_heads != 0) {
    fail(ErrorKind::invalid_argument, "{}: {} value heads cannot share {} key heads evenly.", kOp, net.value_heads,
         net.key_heads);
  }
  const int values = net.value_heads * net.value_dim;
  check_beside(kOp, qkv, qkv, 2 * net.key_heads * net.key_dim + values);
  check_beside(kOp, qkv, decay, net.value_heads);
  check_beside(kOp, qkv, strength, net.value_heads);
  check_vector(kOp, net.decay_rate, net.value_heads);
  check_vector(kOp, net.decay_bias, net.value_heads);
  const int state = claim_state(kOp, *qkv.graph, 2 * layer + 1);
  const Tensor out = qkv.graph->add_value({.cols = values});
  out.graph->add_op(op::DeltaRule{
      .qkv = qkv.id, .decay = decay.id, .strength = strength.id, .net = net, .state = state, .out = out.id});
  return out;
}

Tensor selective_scan(Tensor x, const ScanInputs& inputs, int layer) {
  constexpr std::string_view kOp = "selective_scan";
  const std::int64_t size = inputs.rates.cols;
  check_range(kOp, "numbers of state a column", size, kMaxStateDim);
  check_width(kOp, size);
  check_beside(kOp, x, inputs.interval, x.cols());
  check_beside(kOp, x, inputs.write, size);
  check_beside(kOp, x, inputs.read, size);
  check_matrix(kOp, inputs.rates, x.cols(), size);
  check_vector(kOp, inputs.skip, x.cols());
  const int state = claim_state(kOp, *x.graph, 2 * layer + 1);
  const Tensor out = shaped_like(kOp, x);
  out.graph->add_op(op::SelectiveScan{.in = x.id,
                                      .interval = inputs.interval.id,
                                      .write = inputs.write.id,
                                      .read = inputs.read.id,
                                      .rates = inputs.rates,
                                      .skip = inputs.skip,
                                      .state = state,
                                      .out = out.id});
  return out;
}

}  // namespace scoria
