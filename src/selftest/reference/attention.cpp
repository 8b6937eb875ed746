#include "selftest/reference/attention.hpp"

namespace scoria::selftest {

Row attend(const op::Attention& op, const Row& queries, std::span<const Row> keys, std::span<const Row> values,
           Arithmetic arithmetic) {
  if (op.window > 0 && op.window < std::ssize(keys)) {
    keys = keys.last(op.window);
    values = values.last(op.window);
  }
  const auto dims = static_cast<std::size_t>(op.head_dim);
  const std::size_t group = queries.size() / keys.front().size();
  const Row sinks = op.sinks ? row_of(*op.sinks, 0) : Row();
  Row out(queries.size());
  for (std::size_t head = 0; head < queries.size() / dims; ++head) {
    Row weights;
    for (const Row& key : keys) {
      const double score = op.scale * dot(part_of(queries, head, dims), part_of(key, head / group, dims));
      weights.push_back(op.cap == 0 ? score : capped(score, op.cap));
    }
    if (op.sinks) weights.push_back(sinks[head]);
    softmax(weights);
    round_value(weights, arithmetic);
    const std::span<double> mixed = part_of(out, head, dims);
    for (std::size_t place = 0; place < values.size(); ++place) {
      const std::span<const double> value = part_of(values[place], head / group, dims);
      for (std::size_t dim = 0; dim < dims; ++dim) mixed[dim] += weights[place] * value[dim];
    }
  }
  return out;
}

}  // namespace scoria::selftest
