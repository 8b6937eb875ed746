// RoPE and attention over the cache.
#include <algorithm>

#include "base/error.hpp"
#include "graph/graph.hpp"
#include "graph/kv_cache.hpp"
#include "graph/shape_checks.hpp"

namespace scoria {
namespace {

using namespace shapes;

constexpr int kHeadMultiple = 8;

Pool pool_for(const AttentionOptions& options) {
  return options.window > 0 ? Pool::window : Pool::whole;
}

std::optional<Tensor> find_cache(Graph& graph, int index) {
  const std::vector<Value>& values = graph.plan().values;
  const auto found = std::ranges::find(values, index, &Value::cache_index);
  if (found == values.end()) return std::nullopt;
  return Tensor{.graph = &graph, .id = static_cast<ValueId>(found - values.begin())};
}

Tensor write_cache(Tensor x, int index, Pool pool) {
  const Tensor cache = x.graph->add_value({.rows = Rows::cache, .cols = x.cols(), .cache_index = index, .pool = pool});
  x.graph->add_op(op::CacheWrite{.in = x.id, .out = cache.id});
  return cache;
}

void check_options(std::string_view op, const AttentionOptions& options) {
  if (options.head_dim <= 0 || options.head_dim % kHeadMultiple != 0) {
    fail(ErrorKind::unsupported, "{}: a head_dim of {} is not supported. Use a model where it is a multiple of {}.", op,
         options.head_dim, kHeadMultiple);
  }
  if (options.layer < 0 || options.window < 0 || options.cap < 0) {
    fail(ErrorKind::invalid_argument, "{}: layer {}, window {} and cap {} must not be negative.", op, options.layer,
         options.window, options.cap);
  }
}

void check_heads(std::string_view op, Tensor queries, Tensor keys, const AttentionOptions& options) {
  if (keys.cols() % options.head_dim != 0 || queries.cols() % keys.cols() != 0) {
    fail(ErrorKind::invalid_argument,
         "{}: queries {} and keys {} must be whole heads of {}, with as many query heads for each key head.", op,
         describe(queries), describe(keys), options.head_dim);
  }
  check_vector(op, options.sinks, queries.cols() / options.head_dim);
}

Tensor attend(std::string_view op, Tensor queries, Tensor keys, Tensor values, const AttentionOptions& options) {
  const Tensor out = shaped_like(op, queries);
  out.graph->add_op(op::Attention{.queries = queries.id,
                                  .keys = keys.id,
                                  .values = values.id,
                                  .head_dim = options.head_dim,
                                  .scale = options.scale,
                                  .window = options.window,
                                  .cap = options.cap,
                                  .sinks = options.sinks,
                                  .bidirectional = options.bidirectional,
                                  .out = out.id});
  return out;
}

}  // namespace

Tensor rope(Tensor x, const Rope& rope) {
  check_per_token("rope", x);
  check_rows("rope", rope.table);
  check_width("rope", rope.table.cols);
  check_width("rope", rope.head_dim);
  if (rope.table.type != &weight_type("F32") || rope.table.cols > rope.head_dim || x.cols() % rope.head_dim != 0) {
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
  check_options(kOp, options);
  check_heads(kOp, queries, keys, options);
  // With one writer per cache, ops may be reordered by their values alone.
  if (find_cache(*queries.graph, keys_index(options.layer))) {
    fail(ErrorKind::invalid_argument, "{}: the cache of layer {} is taken. Give each call its own layer.", kOp,
         options.layer);
  }
  const Tensor key_cache = write_cache(keys, keys_index(options.layer), pool_for(options));
  const Tensor value_cache = write_cache(values, values_index(options.layer), pool_for(options));
  return attend(kOp, queries, key_cache, value_cache, options);
}

Tensor shared_attention(Tensor queries, const AttentionOptions& options) {
  constexpr std::string_view kOp = "shared_attention";
  check_per_token(kOp, queries);
  check_options(kOp, options);
  const std::optional<Tensor> keys = find_cache(*queries.graph, keys_index(options.layer));
  const std::optional<Tensor> values = find_cache(*queries.graph, values_index(options.layer));
  if (!keys || !values || queries.graph->plan().value(keys->id).pool != pool_for(options)) {
    fail(ErrorKind::invalid_argument,
         "{}: layer {} has no cache of this kind in the graph. Name an earlier layer with the same window.", kOp,
         options.layer);
  }
  check_heads(kOp, queries, *keys, options);
  return attend(kOp, queries, *keys, *values, options);
}

}  // namespace scoria
