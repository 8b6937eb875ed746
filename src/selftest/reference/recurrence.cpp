#include "selftest/reference/recurrence.hpp"

#include <cmath>

namespace scoria::selftest {
namespace {

Row unit_vector(std::span<const double> numbers) {
  const double length = std::sqrt(dot(numbers, numbers) + 1e-6);
  Row unit(numbers.begin(), numbers.end());
  for (double& x : unit) x /= length;
  return unit;
}

}  // namespace

// The state is the latest inputs, oldest first.
Row convolve_token(const op::Convolve& op, const Row& in, Table& state) {
  state.resize(op.taps.cols - 1, Row(in.size()));
  state.push_back(in);
  Row out = op.bias ? row_of(*op.bias, 0) : Row(in.size());
  for (std::int64_t col = 0; col < std::ssize(out); ++col) {
    const Row taps = row_of(op.taps, col);
    for (std::size_t tap = 0; tap < taps.size(); ++tap) out[col] += taps[tap] * state[tap][col];
    out[col] = activated(out[col], Activation::silu);
  }
  state.erase(state.begin());
  return out;
}

// The state has a row for each output: the column of its head's S.
Row delta_token(const DeltaNet& net, const Row& qkv, const Row& decay, const Row& strength, Table& state) {
  const auto values = std::span(qkv).last(static_cast<std::size_t>(net.value_heads) * net.value_dim);
  const Row rates = row_of(net.decay_rate, 0);
  const Row biases = row_of(net.decay_bias, 0);
  state.resize(values.size(), Row(net.key_dim));
  Row out;
  for (int head = 0; head < net.value_heads; ++head) {
    const bool grouped = net.sharing == DeltaNet::Sharing::grouped;
    const int key_head = grouped ? head / (net.value_heads / net.key_heads) : head % net.key_heads;
    const Row query = unit_vector(part_of(qkv, key_head, net.key_dim));
    const Row key = unit_vector(part_of(qkv, net.key_heads + key_head, net.key_dim));
    const double kept = std::exp(rates[head] * softplus(decay[head] + biases[head]));
    for (const double value : part_of(values, head, net.value_dim)) {
      Row& column = state[out.size()];
      for (double& x : column) x *= kept;
      const double correction = sigmoid(strength[head]) * (value - dot(column, key));
      for (std::size_t dim = 0; dim < key.size(); ++dim) column[dim] += key[dim] * correction;
      out.push_back(dot(column, query) / std::sqrt(net.key_dim));
    }
  }
  return out;
}

// The state has a row for each column.
Row scan_token(const op::SelectiveScan& op, const Row& in, const Row& interval, const Row& write, const Row& read,
               Table& state) {
  const Row skip = row_of(op.skip, 0);
  state.resize(in.size(), Row(write.size()));
  Row out;
  for (std::int64_t col = 0; col < std::ssize(in); ++col) {
    const Row rates = row_of(op.rates, col);
    const double elapsed = softplus(interval[col]);
    Row& memory = state[col];
    for (std::size_t i = 0; i < memory.size(); ++i) {
      memory[i] = memory[i] * std::exp(elapsed * rates[i]) + elapsed * in[col] * write[i];
    }
    out.push_back(dot(read, memory) + skip[col] * in[col]);
  }
  return out;
}

}  // namespace scoria::selftest
