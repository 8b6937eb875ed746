// A task takes some columns of one span through its tokens in order, with their state in its cache. So a token's bits
// do not depend on where the steps were cut.
#include "backends/cpu/recurrences.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/row_ops.hpp"

namespace scoria::cpu {
namespace {

constexpr std::int64_t kConvolveCols = 256;
constexpr std::int64_t kScanCols = 64;

float sigmoid(float x) {
  return 1 / (1 + std::exp(-x));
}

// log(1 + exp(x)), in a form that cannot overflow.
float softplus(float x) {
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

// A strip's rows lie too far apart for the processor to foresee them.
void fetch_ahead(Matrix matrix, std::int64_t token, std::int64_t first_col, std::int64_t cols) {
  constexpr std::int64_t kAheadTokens = 4;
  constexpr std::int64_t kLineCols = 16;
  if (token + kAheadTokens >= matrix.rows) return;
  for (std::int64_t col = 0; col < cols; col += kLineCols)
    __builtin_prefetch(&matrix.row(token + kAheadTokens)[first_col + col], 0, 2);
}

// What one task works on.
struct Strip {
  std::int64_t first_token;  // in the step
  std::int64_t end_token;
  std::int64_t first_col;
  // [numbers of a column, its columns]. It holds what the tokens start from: in the span's `state_out`, or for drafted
  // ones in a copy.
  Matrix state;

  std::span<float> of(Matrix matrix, std::int64_t token) const {
    return matrix.row(token).subspan(first_col, state.cols);
  }
};

template <typename Task>
void for_each_strip(Team& team, const Sequences& sequences, std::int64_t cols, std::int64_t width, const Task& task) {
  const std::int64_t strips = ceil_div(cols, width);
  const std::int64_t size = sequences.states.cols / cols;
  team.run(std::ssize(sequences.spans) * strips, [&](std::int64_t index, Scratch scratch) {
    const Span& span = sequences.spans[index / strips];
    const std::int64_t first = index % strips * width;
    const auto in_slot = [&](std::int32_t slot) {
      return Matrix{sequences.states.row(slot).data() + first * size, size, std::min(width, cols - first)};
    };
    const Matrix state = in_slot(span.state_out);
    if (span.first_position == 0) {
      std::ranges::fill(state.all(), 0.0F);
    } else if (span.state_in != span.state_out) {
      std::ranges::copy(in_slot(span.state_in).all(), state.data);
    }
    std::int64_t token = 0;
    for (const Span& earlier : sequences.spans.first(index / strips)) token += std::ssize(earlier.tokens);
    const std::int64_t first_drafted = token + span.size() - span.drafted;
    task(Strip{token, first_drafted, first, state}, scratch);
    if (span.drafted == 0) return;
    const Matrix copy = scratch.matrix(state.rows, state.cols);
    std::ranges::copy(state.all(), copy.data);
    task(Strip{first_drafted, first_drafted + span.drafted, first, copy}, scratch);
  });
}

// The rows of a weight that belong to a strip's columns, as columns.
Matrix decode_transposed(const Weight& weight, const Strip& strip, Scratch& scratch) {
  const Matrix turned = scratch.matrix(weight.cols, strip.state.cols);
  const Matrix rows = Scratch(scratch).decode(weight, strip.first_col, strip.state.cols);
  for (std::int64_t i = 0; i < turned.rows; ++i) {
    for (std::int64_t j = 0; j < turned.cols; ++j) turned.data[i * turned.cols + j] = rows.data[j * rows.cols + i];
  }
  return turned;
}

// The state is the latest inputs, the oldest first.
void convolve_strip(const Kernels& kernels, const op::Convolve& op, const Strip& strip, Matrix in, Matrix out,
                    Scratch scratch) {
  const Matrix taps = decode_transposed(op.taps, strip, scratch);
  const std::span<float> bias = scratch.take(taps.cols);
  std::ranges::fill(bias, 0.0F);
  if (op.bias) decode_part(*op.bias, strip.first_col, bias);

  const std::int64_t kept = strip.state.rows;
  const auto input = [&](std::int64_t token) {
    return token >= strip.first_token ? strip.of(in, token) : strip.state.row(kept + token - strip.first_token);
  };
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    for (const Matrix matrix : {in, out}) fetch_ahead(matrix, token, strip.first_col, taps.cols);
    const std::span<float> sums = strip.of(out, token);
    std::ranges::copy(bias, sums.begin());
    for (std::int64_t tap = 0; tap <= kept; ++tap) {
      kernels.add_product(sums, input(token - kept + tap).data(), taps.row(tap).data());
    }
    kernels.activate(sums, Activation::silu, nullptr);
  }
  for (std::int64_t row = 0; row < kept; ++row) {
    std::ranges::copy(input(strip.end_token - kept + row), strip.state.row(row).begin());
  }
}

// The columns of state that a head has: whole strips.
std::int64_t padded_dim(const DeltaNet& net, const Kernels& kernels) {
  return round_up(net.value_dim, kernels.delta_cols);
}

void delta_strip(const Kernels& kernels, const DeltaNet& net, const Strip& strip, const DeltaOperands& operands,
                 Scratch scratch) {
  const std::int64_t head = strip.first_col / padded_dim(net, kernels);
  const std::int64_t first_dim = strip.first_col % padded_dim(net, kernels);
  const std::int64_t col = head * net.value_dim + first_dim;
  const std::int64_t cols = std::min<std::int64_t>(kernels.delta_cols, net.value_dim - first_dim);
  const std::int64_t key_head =
      net.sharing == DeltaNet::Sharing::grouped ? head / (net.value_heads / net.key_heads) : head % net.key_heads;
  const std::int64_t key_cols = std::int64_t{net.key_heads} * net.key_dim;
  const std::int64_t query_col = key_head * net.key_dim;
  float rate = 0;
  float bias = 0;
  decode_part(net.decay_rate, head, {&rate, 1});
  decode_part(net.decay_bias, head, {&bias, 1});

  // A mean square of 1 is a length of sqrt(key_dim).
  const auto dims = static_cast<float>(net.key_dim);
  const auto rescale = [&](const float* from, float factor, std::span<float> to) {
    std::copy_n(from, to.size(), to.begin());
    kernels.standardize(to, Norm::Kind::rms, 1e-6F / dims);
    kernels.scale(to, factor);
  };
  const std::span<float> query = scratch.take(net.key_dim);
  const std::span<float> key = scratch.take(net.key_dim);
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    for (const std::int64_t first : {query_col, key_cols + query_col})
      fetch_ahead(operands.qkv, token, first, net.key_dim);
    fetch_ahead(operands.qkv, token, 2 * key_cols + col, cols);
    fetch_ahead(operands.out, token, col, cols);
    const std::span<const float> qkv = operands.qkv.row(token);
    rescale(&qkv[query_col], 1 / dims, query);
    rescale(&qkv[key_cols + query_col], 1 / std::sqrt(dims), key);
    kernels.delta_step({.query = query,
                        .key = key,
                        .value = qkv.subspan(2 * key_cols + col, cols),
                        .retention = std::exp(rate * softplus(operands.decay.row(token)[head] + bias)),
                        .strength = sigmoid(operands.strength.row(token)[head]),
                        .state = strip.state.data,
                        .out = &operands.out.row(token)[col]});
  }
}

void scan_strip(const Kernels& kernels, const op::SelectiveScan& op, const Strip& strip, const ScanOperands& operands,
                Scratch scratch) {
  const Matrix rates = decode_transposed(op.rates, strip, scratch);
  const std::span<float> skip = scratch.take(rates.cols);
  const std::span<float> interval = scratch.take(rates.cols);
  decode_part(op.skip, strip.first_col, skip);
  for (std::int64_t token = strip.first_token; token < strip.end_token; ++token) {
    for (const Matrix matrix : {operands.in, operands.interval, operands.out})
      fetch_ahead(matrix, token, strip.first_col, rates.cols);
    const std::span<float> out = strip.of(operands.out, token);
    const float* in = strip.of(operands.in, token).data();
    std::ranges::transform(strip.of(operands.interval, token), interval.begin(), softplus);
    std::ranges::copy(skip, out.begin());
    kernels.multiply_by(out, in);
    kernels.scan_step({.in = in,
                       .interval = interval.data(),
                       .write = operands.write.row(token).data(),
                       .read = operands.read.row(token).data(),
                       .rates = rates.data,
                       .state = strip.state,
                       .out = out.data()});
  }
}

}  // namespace

std::int64_t state_size(const op::Convolve& op, const Kernels& /*kernels*/) {
  return op.taps.rows * (op.taps.cols - 1);
}

std::int64_t state_size(const op::DeltaRule& op, const Kernels& kernels) {
  return op.net.value_heads * padded_dim(op.net, kernels) * op.net.key_dim;
}

std::int64_t state_size(const op::SelectiveScan& op, const Kernels& /*kernels*/) {
  return op.rates.rows * op.rates.cols;
}

void convolve(Team& team, const op::Convolve& op, const Sequences& sequences, Matrix in, Matrix out) {
  for_each_strip(team, sequences, in.cols, kConvolveCols, [&](const Strip& strip, Scratch scratch) {
    convolve_strip(team.kernels(), op, strip, in, out, scratch);
  });
}

void apply_delta_rule(Team& team, const DeltaNet& net, const Sequences& sequences, const DeltaOperands& operands) {
  const Kernels& kernels = team.kernels();
  for_each_strip(team, sequences, net.value_heads * padded_dim(net, kernels), kernels.delta_cols,
                 [&](const Strip& strip, Scratch scratch) { delta_strip(kernels, net, strip, operands, scratch); });
}

void scan(Team& team, const op::SelectiveScan& op, const Sequences& sequences, const ScanOperands& operands) {
  for_each_strip(team, sequences, operands.in.cols, kScanCols, [&](const Strip& strip, Scratch scratch) {
    scan_strip(team.kernels(), op, strip, operands, scratch);
  });
}

}  // namespace scoria::cpu
