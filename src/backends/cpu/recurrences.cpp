// A task takes some channels (columns or heads) of one span through its tokens in order. So a token's bits do not
// depend on where the steps were cut.
#include "backends/cpu/recurrences.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/dot.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/scalar_math.hpp"
#include "backends/cpu/scratch.hpp"
#include "base/math.hpp"

namespace scoria::cpu {
namespace {

constexpr std::int64_t kColumnsPerTask = 64;

// What one task works on.
struct Strip {
  std::int64_t first_token;  // in the step
  std::int64_t end_token;
  std::int64_t first_channel;
  Matrix
      state;  // a row for each of its channels; it lies in the span's `state_out`, and holds what the span starts from
};

template <typename Task>
void for_each_strip(ThreadPool& pool, const Sequences& sequences, std::int64_t channels, std::int64_t channels_per_task,
                    const Task& task) {
  const std::int64_t strips = ceil_div(channels, channels_per_task);
  const std::int64_t size = sequences.states.cols / channels;
  parallel_for(pool, std::ssize(sequences.spans) * strips, [&](std::int64_t index) {
    const Span& span = sequences.spans[index / strips];
    const std::int64_t first = index % strips * channels_per_task;
    const auto in_slot = [&](std::int32_t slot) {
      const Matrix whole{.data = sequences.states.row(slot).data(), .rows = channels, .cols = size};
      return whole.slice(first, std::min(channels_per_task, channels - first));
    };
    const Matrix state = in_slot(span.state_out);
    if (span.first_position == 0) {
      std::ranges::fill(state.all(), 0.0F);
    } else if (span.state_in != span.state_out) {
      std::ranges::copy(in_slot(span.state_in).all(), state.data);
    }
    std::int64_t token = 0;
    for (const Span& earlier : sequences.spans.first(index / strips)) token += std::ssize(earlier.tokens);
    task(Strip{
        .first_token = token, .end_token = token + std::ssize(span.tokens), .first_channel = first, .state = state});
  });
}

// The part of a vector of weights that belongs to a strip's channels.
std::span<const float> decode_part(Scratch& scratch, const Weight& vector, const Strip& strip) {
  const WeightType& type = *vector.type;
  const std::int64_t skipped = strip.first_channel % type.block_weights;
  const std::span<float> blocks = scratch.row(round_up<std::int64_t>(skipped + strip.state.rows, type.block_weights));
  type.decode(vector.data + type.bytes(strip.first_channel - skipped), blocks);
  return blocks.subspan(skipped, strip.state.rows);
}

// A column's state is its latest inputs, the oldest first.
void convolve_strip(const op::Convolve& op, const Strip& strip, Matrix in, Matrix out) {
  thread_local std::array<Scratch, 2> scratch;
  const Matrix taps = scratch[0].decode(op.taps, strip.first_channel, strip.state.rows);
  const std::span<const float> bias = op.bias ? decode_part(scratch[1], *op.bias, strip) : std::span<const float>{};
  const std::int64_t kept = strip.state.cols;
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    for (std::int64_t col = 0; col < strip.state.rows; ++col) {
      const std::span<float> history = strip.state.row(col);
      const float latest = in.row(token)[strip.first_channel + col];
      float sum = bias.empty() ? 0 : bias[col];
      for (std::int64_t tap = 0; tap < kept; ++tap) {
        sum += history[tap] * taps.row(col)[tap];
        history[tap] = tap + 1 < kept ? history[tap + 1] : latest;
      }
      out.row(token)[strip.first_channel + col] = silu(sum + latest * taps.row(col)[kept]);
    }
  }
}

// out = x, brought to the length `length`.
void rescale(std::span<const float> x, double length, std::span<float> out) {
  double squares = 1e-6;
  for (const double value : x) squares += value * value;
  const double factor = length / std::sqrt(squares);
  std::ranges::transform(x, out.begin(), [&](float value) { return static_cast<float>(value * factor); });
}

// One token's part in one head.
struct DeltaInputs {
  std::span<const float> query;  // [key_dim]
  std::span<const float> key;
  std::span<const float> value;  // [value_dim]
  float retention;
  float strength;
};

// state: [key_dim, value_dim]. `change` is working memory, as wide as `out`.
SCORIA_VECTORIZED void delta_step(const DeltaInputs& inputs, Matrix state, std::span<float> change,
                                  std::span<float> out) {
  const auto [query, key, value, retention, strength] = inputs;
  std::ranges::fill(change, 0.0F);
  for (std::int64_t i = 0; i < state.rows; ++i) {
    const std::span<float> row = state.row(i);
    const float weight = key[i];
    for (std::int64_t j = 0; j < state.cols; ++j) {
      row[j] *= retention;
      change[j] += row[j] * weight;
    }
  }
  for (std::int64_t j = 0; j < state.cols; ++j) change[j] = strength * (value[j] - change[j]);
  std::ranges::fill(out, 0.0F);
  for (std::int64_t i = 0; i < state.rows; ++i) {
    const std::span<float> row = state.row(i);
    const float written = key[i];
    const float read = query[i];
    for (std::int64_t j = 0; j < state.cols; ++j) {
      row[j] += written * change[j];
      out[j] += row[j] * read;
    }
  }
}

void delta_head(const DeltaNet& net, const Strip& strip, const DeltaOperands& operands) {
  const std::int64_t head = strip.first_channel;
  const std::int64_t key_head =
      net.sharing == DeltaNet::Sharing::grouped ? head / (net.value_heads / net.key_heads) : head % net.key_heads;
  const std::int64_t key_cols = std::int64_t{net.key_heads} * net.key_dim;
  const Matrix state{.data = strip.state.data, .rows = net.key_dim, .cols = net.value_dim};

  thread_local Scratch scratch;
  const float rate = decode_part(scratch, net.decay_rate, strip).front();
  const float bias = decode_part(scratch, net.decay_bias, strip).front();
  const std::span<float> change = scratch.row(net.value_dim);
  std::array<float, kMaxStateDim> query{};
  std::array<float, kMaxStateDim> key{};
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    const std::span<const float> qkv = operands.qkv.row(token);
    rescale(qkv.subspan(key_head * net.key_dim, net.key_dim), 1 / std::sqrt(net.key_dim), query);
    rescale(qkv.subspan(key_cols + key_head * net.key_dim, net.key_dim), 1, key);
    delta_step({.query = query,
                .key = key,
                .value = qkv.subspan(2 * key_cols + head * net.value_dim, net.value_dim),
                .retention = std::exp(rate * softplus(operands.decay.row(token)[head] + bias)),
                .strength = sigmoid(operands.strength.row(token)[head])},
               state, change, operands.out.row(token).subspan(head * net.value_dim, net.value_dim));
  }
}

void scan_strip(const op::SelectiveScan& op, const Strip& strip, const ScanOperands& operands) {
  thread_local std::array<Scratch, 2> scratch;
  const Matrix rates = scratch[0].decode(op.rates, strip.first_channel, strip.state.rows);
  const std::span<const float> skip = decode_part(scratch[1], op.skip, strip);
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    const std::span<const float> write = operands.write.row(token);
    const std::span<const float> read = operands.read.row(token);
    for (std::int64_t col = 0; col < strip.state.rows; ++col) {
      const std::span<float> state = strip.state.row(col);
      const float x = operands.in.row(token)[strip.first_channel + col];
      const float interval = softplus(operands.interval.row(token)[strip.first_channel + col]);
      float sum = 0;
      for (std::size_t i = 0; i < state.size(); ++i) {
        state[i] = state[i] * std::exp(interval * rates.row(col)[i]) + interval * x * write[i];
        sum += read[i] * state[i];
      }
      operands.out.row(token)[strip.first_channel + col] = sum + skip[col] * x;
    }
  }
}

}  // namespace

std::int64_t state_size(const op::Convolve& op) {
  return op.taps.rows * (op.taps.cols - 1);
}

std::int64_t state_size(const op::DeltaRule& op) {
  return std::int64_t{op.net.value_heads} * op.net.key_dim * op.net.value_dim;
}

std::int64_t state_size(const op::SelectiveScan& op) {
  return op.rates.rows * op.rates.cols;
}

void convolve(ThreadPool& pool, const op::Convolve& op, const Sequences& sequences, Matrix in, Matrix out) {
  for_each_strip(pool, sequences, in.cols, kColumnsPerTask,
                 [&](const Strip& strip) { convolve_strip(op, strip, in, out); });
}

void apply_delta_rule(ThreadPool& pool, const DeltaNet& net, const Sequences& sequences,
                      const DeltaOperands& operands) {
  for_each_strip(pool, sequences, net.value_heads, 1, [&](const Strip& strip) { delta_head(net, strip, operands); });
}

void scan(ThreadPool& pool, const op::SelectiveScan& op, const Sequences& sequences, const ScanOperands& operands) {
  for_each_strip(pool, sequences, operands.in.cols, kColumnsPerTask,
                 [&](const Strip& strip) { scan_strip(op, strip, operands); });
}

}  // namespace scoria::cpu
