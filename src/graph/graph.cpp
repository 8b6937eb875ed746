#include "graph/graph.hpp"

#include <string_view>

#include "base/error.hpp"
#include "graph/shape_checks.hpp"

namespace scoria {
namespace {

using namespace shapes;

template <typename Kind>
void check_first(std::string_view op, const Graph& graph) {
  if (graph.plan().find<Kind>() != nullptr) fail(ErrorKind::invalid_argument, "{}: a graph can have only one.", op);
}

// Records a function of each number of `x` alone, which takes any width.
template <typename Kind>
Tensor pointwise(Tensor x, Kind op) {
  const Tensor out = x.graph->add_value({.rows = x.rows(), .cols = x.cols()});
  op.in = x.id;
  op.out = out.id;
  out.graph->add_op(std::move(op));
  return out;
}

Tensor embed(std::string_view op, Graph& graph, const Weight& table, op::Embed::By by) {
  check_rows(op, table);
  check_width(op, table.cols);
  const Tensor out = graph.add_value({.cols = static_cast<int>(table.cols)});
  graph.add_op(op::Embed{.table = table, .by = by, .out = out.id});
  return out;
}

Tensor binary(std::string_view op, op::Binary::Kind kind, Tensor left, Tensor right) {
  check_same_graph(op, left, right);
  const bool scales_rows = kind == op::Binary::Kind::multiply && right.cols() == 1 && left.rows() == right.rows();
  if (!scales_rows) check_same_shape(op, left, right);
  const Tensor out = shaped_like(op, left);
  out.graph->add_op(op::Binary{.kind = kind, .left = left.id, .right = right.id, .out = out.id});
  return out;
}

}  // namespace

int Tensor::cols() const {
  return graph->plan().value(id).cols;
}

Rows Tensor::rows() const {
  return graph->plan().value(id).rows;
}

Graph::Graph(StepShape shape) : plan_{.shape = shape} {
  if (shape.tokens < 1 || shape.outputs < 0 || shape.outputs > shape.tokens || shape.depth < 0) {
    fail(ErrorKind::invalid_argument,
         "No graph can take {} tokens and {} outputs at depth {}. Give it a token, and no more outputs than tokens.",
         shape.tokens, shape.outputs, shape.depth);
  }
}

Tensor Graph::add_value(Value value) {
  plan_.values.push_back(value);
  return {.graph = this, .id = static_cast<ValueId>(plan_.values.size() - 1)};
}

Tensor input(Graph& graph, int cols) {
  check_first<op::Input>("input", graph);
  check_width("input", cols);
  const Tensor out = graph.add_value({.cols = cols});
  graph.add_op(op::Input{.out = out.id});
  return out;
}

Tensor embed_tokens(Graph& graph, const Weight& table) {
  return embed("embed_tokens", graph, table, op::Embed::By::token);
}

Tensor embed_positions(Graph& graph, const Weight& table) {
  return embed("embed_positions", graph, table, op::Embed::By::position);
}

Tensor normalize(Tensor x, const Norm& norm) {
  const int width = norm.head_dim == 0 ? x.cols() : norm.head_dim;
  check_width("normalize", width);
  if (x.cols() % width != 0) {
    fail(ErrorKind::invalid_argument, "normalize: {} must be whole heads of {}.", describe(x), width);
  }
  check_vector("normalize", norm.scale, width);
  check_vector("normalize", norm.shift, width);
  const Tensor out = shaped_like("normalize", x);
  out.graph->add_op(op::Normalize{.in = x.id, .norm = norm, .out = out.id});
  return out;
}

Tensor linear(Tensor x, const Weight& weight) {
  check_width("linear", x.cols());
  check_rows("linear", weight);
  if (weight.cols != x.cols()) {
    fail(ErrorKind::invalid_argument, "linear: {} does not fit {}. It must have {} columns.", describe(weight),
         describe(x), x.cols());
  }
  const Tensor out = x.graph->add_value({.rows = x.rows(), .cols = static_cast<int>(weight.rows)});
  out.graph->add_op(op::Product{.in = x.id, .projections = {{.weight = weight, .out = out.id}}});
  return out;
}

Tensor operator+(Tensor x, const Weight& bias) {
  check_vector("add bias", bias, x.cols());
  return pointwise(x, op::AddBias{.bias = bias});
}

Tensor operator+(Tensor left, Tensor right) {
  return binary("add", op::Binary::Kind::add, left, right);
}

Tensor operator*(Tensor left, Tensor right) {
  return binary("multiply", op::Binary::Kind::multiply, left, right);
}

Tensor operator*(Tensor x, float factor) {
  return factor == 1 ? x : pointwise(x, op::Scale{.factor = factor});
}

Tensor silu(Tensor x) {
  return pointwise(x, op::Activate{.activation = Activation::silu});
}

Tensor gelu(Tensor x) {
  return pointwise(x, op::Activate{.activation = Activation::gelu});
}

Tensor erf_gelu(Tensor x) {
  return pointwise(x, op::Activate{.activation = Activation::erf_gelu});
}

Tensor sigmoid(Tensor x) {
  return pointwise(x, op::Activate{.activation = Activation::sigmoid});
}

Tensor soft_cap(Tensor x, float cap) {
  if (cap < 0) fail(ErrorKind::invalid_argument, "soft_cap: the cap {} must not be negative.", cap);
  return cap == 0 ? x : pointwise(x, op::SoftCap{.cap = cap});
}

Tensor columns(Tensor x, int first, int count) {
  check_width("columns", count);
  if (first < 0 || first % kWidthMultiple != 0 || first > x.cols() - count) {
    fail(ErrorKind::invalid_argument, "columns: {} has no {} columns from column {}, which must be a multiple of {}.",
         describe(x), count, first, kWidthMultiple);
  }
  const Tensor out = x.graph->add_value({.rows = x.rows(), .cols = count});
  out.graph->add_op(op::Columns{.in = x.id, .first = first, .out = out.id});
  return out;
}

Tensor select_outputs(Tensor x) {
  check_per_token("select_outputs", x);
  check_width("select_outputs", x.cols());
  const StepShape& shape = x.graph->plan().shape;
  if (shape.tokens == 1 && !shape.decoding) return x;  // a lone reply among `decoding` steps must fuse as several do
  const Tensor out = x.graph->add_value({.rows = Rows::outputs, .cols = x.cols()});
  out.graph->add_op(op::SelectOutputs{.in = x.id, .out = out.id});
  return out;
}

void sample(Tensor logits) {
  check_first<op::Sample>("sample", *logits.graph);
  if (logits.rows() != Rows::outputs && logits.graph->plan().shape.tokens > 1) {
    fail(ErrorKind::invalid_argument, "sample: {} must have a row per output. Call select_outputs first.",
         describe(logits));
  }
  logits.graph->add_op(op::Sample{.logits = logits.id});
}

}  // namespace scoria
