// One task per token and head. It reads only the cells that the token sees: others may hold anything, NaN included.
#include "backends/cpu/attention.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "backends/cpu/dot.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/row_ops.hpp"
#include "backends/cpu/scratch.hpp"

namespace scoria::cpu {
namespace {

// Turns scores into weights that are not yet normalized, and returns their sum, the sink's included.
double exponentiate(std::span<float> scores, std::optional<float> sink) {
  float top = std::ranges::max(scores);
  if (sink) top = std::max(top, *sink);
  double sum = sink ? std::exp(*sink - top) : 0;
  for (float& score : scores) {
    score = std::exp(score - top);
    sum += score;
  }
  return sum;
}

SCORIA_VECTORIZED void attend_head(const op::Attention& op, const AttentionOperands& operands, const TokenPlace& place,
                                   std::int64_t token, std::int64_t head) {
  const std::int64_t dims = op.head_dim;
  const std::int64_t kv_col = head / (operands.queries.cols / operands.keys.cols) * dims;
  const std::int32_t first = place.first_seen(op.window);
  const std::int32_t count = place.last_seen(op.bidirectional) - first + 1;
  const auto cell = [&](Matrix cache, std::int32_t index) {
    return &cache.row(place.cache_row(operands.pool, first + index))[kv_col];
  };

  thread_local Scratch scratch;
  const std::optional<float> sink = op.sinks ? std::optional(scratch.decode(*op.sinks, 0, 1).data[head]) : std::nullopt;
  const std::span<float> weights = scratch.row(operands.depth).first(count);
  const float* query = &operands.queries.row(token)[head * dims];
  for (std::int32_t i = 0; i < count; ++i) dot_tile<1, 1>(query, cell(operands.keys, i), dims, &weights[i], 0);
  scale(weights, op.scale);
  if (op.cap != 0) soft_cap(weights, op.cap);
  const auto total = static_cast<float>(exponentiate(weights, sink));

  const std::span<float> out = operands.out.row(token).subspan(head * dims, dims);
  std::ranges::fill(out, 0.0F);
  for (std::int32_t i = 0; i < count; ++i) {
    const float weight = weights[i];
    const float* value = cell(operands.values, i);
    for (std::int64_t dim = 0; dim < dims; ++dim) out[dim] += weight * value[dim];
  }
  for (float& sum : out) sum /= total;
}

}  // namespace

void attend(ThreadPool& pool, const op::Attention& op, const AttentionOperands& operands,
            std::span<const TokenPlace> places) {
  const std::int64_t tokens = operands.queries.rows;
  parallel_for(pool, operands.queries.cols / op.head_dim * tokens, [&](std::int64_t task) {
    attend_head(op, operands, places[task % tokens], task % tokens, task / tokens);
  });
}

}  // namespace scoria::cpu
