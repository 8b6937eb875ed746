#include "graph/graph.hpp"

#include <algorithm>
#include <limits>
#include <string_view>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

constexpr int kHeadMultiple = 8;

std::string describe(Tensor x) {
  return fmt::format("[{}, {}]", x.rows() == Rows::outputs ? "outputs" : "tokens", x.cols());
}

std::string describe(const Weight& weight) {
  return fmt::format("{} [{}, {}]", in_quotes(weight.name), weight.rows, weight.cols);
}

void check_width(std::string_view op, std::int64_t cols) {
  if (cols > 0 && cols % kWidthMultiple == 0 && cols <= std::numeric_limits<int>::max()) return;
  fail(ErrorKind::unsupported, "{}: a width of {} is not supported. Use a model whose widths are multiples of {}.", op,
       cols, kWidthMultiple);
}

void check_rows(std::string_view op, const Weight& weight) {
  if (weight.rows > 0 && weight.rows <= std::numeric_limits<int>::max()) return;
  fail(ErrorKind::invalid_argument, "{}: {} must have between 1 and 2^31 - 1 rows.", op, describe(weight));
}

void check_vector(std::string_view op, Tensor x, const Weight& vector) {
  if (vector.rows == 1 && vector.cols == x.cols()) return;
  fail(ErrorKind::invalid_argument, "{}: {} does not fit {}. It must be [1, {}].", op, describe(vector), describe(x),
       x.cols());
}

void check_per_token(std::string_view op, Tensor x) {
  if (x.rows() == Rows::tokens) return;
  fail(ErrorKind::invalid_argument, "{}: {} must have a row per token. Call it before select_outputs.", op,
       describe(x));
}

void check_same_shape(std::string_view op, Tensor left, Tensor right) {
  if (left.rows() == right.rows() && left.cols() == right.cols()) return;
  fail(ErrorKind::invalid_argument, "{}: {} and {} must have the same shape.", op, describe(left), describe(right));
}

void check_same_graph(std::string_view op, Tensor left, Tensor right) {
  if (left.graph != right.graph) fail(ErrorKind::invalid_argument, "{}: the tensors must belong to one graph.", op);
}

template <typename Kind>
void check_first(std::string_view op, const Graph& graph) {
  if (std::ranges::none_of(graph.plan().ops, [](const Op& other) { return std::holds_alternative<Kind>(other); })) {
    return;
  }
  fail(ErrorKind::invalid_argument, "{}: a graph can have only one.", op);
}

// A new value with the shape of `x`, which `op` is about to read.
Tensor shaped_like(std::string_view op, Tensor x) {
  check_width(op, x.cols());
  return x.graph->add_value({.rows = x.rows(), .cols = x.cols()});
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
  check_same_shape(op, left, right);
  const Tensor out = shaped_like(op, left);
  out.graph->add_op(op::Binary{.kind = kind, .left = left.id, .right = right.id, .out = out.id});
  return out;
}

Tensor activate(std::string_view op, Activation activation, Tensor x) {
  const Tensor out = shaped_like(op, x);
  out.graph->add_op(op::Activate{.in = x.id, .activation = activation, .out = out.id});
  return out;
}

Tensor write_cache(Tensor x, int index) {
  const Tensor cache = x.graph->add_value({.rows = Rows::cache, .cols = x.cols(), .cache_index = index});
  x.graph->add_op(op::CacheWrite{.in = x.id, .out = cache.id});
  return cache;
}

void check_attention(std::string_view op, Tensor queries, Tensor keys, const AttentionOptions& options) {
  if (options.head_dim <= 0 || options.head_dim % kHeadMultiple != 0) {
    fail(ErrorKind::unsupported, "{}: a head_dim of {} is not supported. Use a model where it is a multiple of {}.", op,
         options.head_dim, kHeadMultiple);
  }
  if (keys.cols() % options.head_dim != 0 || queries.cols() % keys.cols() != 0) {
    fail(ErrorKind::invalid_argument,
         "{}: queries {} and keys {} must be whole heads of {}, with as many query heads for each key head.", op,
         describe(queries), describe(keys), options.head_dim);
  }
  if (options.layer < 0 || options.window < 0) {
    fail(ErrorKind::invalid_argument, "{}: layer {} and window {} must not be negative.", op, options.layer,
         options.window);
  }
  // With one writer per cache, ops may be reordered by their values alone.
  const auto taken = [&](const Value& value) { return value.cache_index == 2 * options.layer; };
  if (std::ranges::any_of(queries.graph->plan().values, taken)) {
    fail(ErrorKind::invalid_argument, "{}: the cache of layer {} is taken. Give each call its own layer.", op,
         options.layer);
  }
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
  check_vector("normalize", x, norm.scale);
  if (norm.shift) check_vector("normalize", x, *norm.shift);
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
  check_vector("add bias", x, bias);
  const Tensor out = shaped_like("add bias", x);
  out.graph->add_op(op::AddBias{.in = x.id, .bias = bias, .out = out.id});
  return out;
}

Tensor operator+(Tensor left, Tensor right) {
  return binary("add", op::Binary::Kind::add, left, right);
}

Tensor operator*(Tensor left, Tensor right) {
  return binary("multiply", op::Binary::Kind::multiply, left, right);
}

Tensor silu(Tensor x) {
  return activate("silu", Activation::silu, x);
}

Tensor gelu(Tensor x) {
  return activate("gelu", Activation::gelu, x);
}

Tensor rope(Tensor x, const Rope& rope) {
  check_per_token("rope", x);
  check_rows("rope", rope.table);
  check_width("rope", rope.table.cols);
  check_width("rope", rope.head_dim);
  if (rope.table.type->coding != Coding::f32 || rope.table.cols > rope.head_dim || x.cols() % rope.head_dim != 0) {
    fail(ErrorKind::invalid_argument, "rope: {} must be whole heads of {}, and {} an F32 table no wider than a head.",
         describe(x), rope.head_dim, describe(rope.table));
  }
  const Tensor out = shaped_like("rope", x);
  out.graph->add_op(op::Rotate{.in = x.id, .rope = rope, .out = out.id});
  return out;
}

Tensor causal_attention(Tensor queries, Tensor keys, Tensor values, const AttentionOptions& options) {
  constexpr std::string_view kOp = "causal_attention";
  for (const Tensor x : {queries, keys, values}) {
    check_same_graph(kOp, queries, x);
    check_per_token(kOp, x);
  }
  check_same_shape(kOp, keys, values);
  check_attention(kOp, queries, keys, options);

  const Tensor key_cache = write_cache(keys, 2 * options.layer);
  const Tensor value_cache = write_cache(values, 2 * options.layer + 1);
  const Tensor out = shaped_like(kOp, queries);
  out.graph->add_op(op::Attention{.queries = queries.id,
                                  .keys = key_cache.id,
                                  .values = value_cache.id,
                                  .head_dim = options.head_dim,
                                  .scale = options.scale,
                                  .window = options.window,
                                  .out = out.id});
  return out;
}

Tensor select_outputs(Tensor x) {
  check_per_token("select_outputs", x);
  check_width("select_outputs", x.cols());
  if (x.graph->plan().shape.tokens == 1) return x;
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
