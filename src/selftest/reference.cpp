#include "selftest/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace scoria::selftest {
namespace {

Row row_of(const Weight& weight, std::int64_t index) {
  std::vector<float> row(static_cast<std::size_t>(weight.cols));
  weight.decode_row(index, row);
  return {row.begin(), row.end()};
}

double dot(std::span<const double> left, std::span<const double> right) {
  return std::transform_reduce(left.begin(), left.end(), right.begin(), 0.0);
}

// To the 11 significant bits of f16, but with no limit on the range: overflow is never allowed.
void round_to_f16(Row& row) {
  constexpr double kSplitter = 0x1p42 + 1;  // Veltkamp's splitting drops 42 of the 53 bits
  for (double& x : row) {
    const double scaled = x * kSplitter;
    x = scaled - (scaled - x);
  }
}

void round_to_int8(Row& row) {
  constexpr std::size_t kBlock = 16;
  for (std::size_t first = 0; first < row.size(); first += kBlock) {
    const std::span<double> block = std::span(row).subspan(first, kBlock);
    double unit = 0;
    for (const double x : block) unit = std::max(unit, std::abs(x) / 127);
    for (double& x : block) x = unit == 0 ? 0 : std::round(x / unit) * unit;
  }
}

double activated(double x, Activation activation) {
  switch (activation) {
    case Activation::none: break;
    case Activation::silu: return x / (1 + std::exp(-x));
    case Activation::gelu: return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  }
  return x;
}

void softmax(Row& scores) {
  const double top = std::ranges::max(scores);
  for (double& score : scores) score = std::exp(score - top);
  const double sum = std::reduce(scores.begin(), scores.end());
  for (double& score : scores) score /= sum;
}

}  // namespace

void Reference::run(const Plan& plan, const Step& step, std::span<const float> input) {
  plan_ = &plan;
  outputs_ = step.outputs;
  input_ = input;
  tokens_.clear();
  for (const Span& span : step.spans) {
    std::int32_t position = span.first_position;
    for (const TokenId id : span.tokens)
      tokens_.push_back({.id = id, .sequence = span.sequence, .position = position++});
  }
  for (const Op& op : plan.ops) {
    Table table = std::visit([this](const auto& known) { return evaluate(known); }, op);
    for (Row& row : table) round_if_reduced(row);
    if (const std::vector<ValueId> ids = outputs_of(op); !ids.empty()) values_[ids.front()] = std::move(table);
  }
}

void Reference::round_if_reduced(Row& row) const {
  if (arithmetic_ == Arithmetic::reduced) round_to_f16(row);
}

Table Reference::evaluate(const op::Input& op) const {
  const int cols = plan_->value(op.out).cols;
  Table out;
  for (auto first = input_.begin(); first != input_.end(); first += cols) out.emplace_back(first, first + cols);
  return out;
}

Table Reference::evaluate(const op::Embed& op) const {
  Table out;
  for (const Token& token : tokens_) {
    out.push_back(row_of(op.table, op.by == op::Embed::By::token ? token.id : token.position));
  }
  return out;
}

Table Reference::evaluate(const op::Normalize& op) const {
  const Row scale = row_of(op.norm.scale, 0);
  const Row shift = op.norm.shift ? row_of(*op.norm.shift, 0) : Row(scale.size());
  const auto cols = static_cast<double>(scale.size());
  Table out = value(op.in);
  for (Row& row : out) {
    if (op.norm.kind == Norm::Kind::layer) {
      const double mean = std::reduce(row.begin(), row.end()) / cols;
      for (double& x : row) x -= mean;
    }
    const double deviation = std::sqrt(dot(row, row) / cols + op.norm.eps);
    for (std::size_t col = 0; col < row.size(); ++col) row[col] = row[col] / deviation * scale[col] + shift[col];
  }
  return out;
}

Table Reference::evaluate(const op::Product& op) const {
  const Weight& weight = op.projections.front().weight;
  Table in = value(op.in);
  if (arithmetic_ == Arithmetic::reduced && weight.type->quantized()) std::ranges::for_each(in, round_to_int8);
  Table out(in.size());
  for (std::int64_t index = 0; index < weight.rows; ++index) {
    Row weights = row_of(weight, index);
    round_if_reduced(weights);
    for (std::size_t row = 0; row < in.size(); ++row) out[row].push_back(dot(in[row], weights));
  }
  return out;
}

Table Reference::evaluate(const op::AddBias& op) const {
  const Row bias = row_of(op.bias, 0);
  Table out = value(op.in);
  for (Row& row : out) std::ranges::transform(row, bias, row.begin(), std::plus{});
  return out;
}

Table Reference::evaluate(const op::Activate& op) const {
  Table out = value(op.in);
  for (Row& row : out) {
    for (double& x : row) x = activated(x, op.activation);
  }
  return out;
}

Table Reference::evaluate(const op::Binary& op) const {
  const auto apply = [&](double a, double b) { return op.kind == op::Binary::Kind::add ? a + b : a * b; };
  Table out = value(op.left);
  for (std::size_t row = 0; row < out.size(); ++row) {
    std::ranges::transform(out[row], value(op.right)[row], out[row].begin(), apply);
  }
  return out;
}

Table Reference::evaluate(const op::Rotate& op) const {
  const Table& in = value(op.in);
  const auto half = static_cast<std::size_t>(op.rope.table.cols / 2);
  const bool adjacent = op.rope.pairing == Rope::Pairing::adjacent;
  Table out = in;
  for (std::size_t row = 0; row < out.size(); ++row) {
    const Row turns = row_of(op.rope.table, tokens_[row].position);
    for (std::size_t col = 0; col < out[row].size(); ++col) {
      const std::size_t dim = col % op.rope.head_dim;
      if (dim >= 2 * half) continue;
      const std::size_t pair = adjacent ? dim / 2 : dim % half;
      const std::size_t distance = adjacent ? 1 : half;
      const bool leads = adjacent ? dim % 2 == 0 : dim < half;
      const double partner = leads ? -in[row][col + distance] : in[row][col - distance];
      out[row][col] = in[row][col] * turns[2 * pair] + partner * turns[2 * pair + 1];
    }
  }
  return out;
}

Table Reference::evaluate(const op::CacheWrite& op) {
  for (std::size_t row = 0; row < tokens_.size(); ++row) {
    Table& cache = caches_[{plan_->value(op.out).cache_index, tokens_[row].sequence}];
    cache.resize(tokens_[row].position);
    cache.push_back(value(op.in)[row]);
    if (arithmetic_ != Arithmetic::f32) round_to_f16(cache.back());
  }
  return {};
}

const Table& Reference::history(ValueId cache, std::int32_t sequence) const {
  return caches_.at({plan_->value(cache).cache_index, sequence});
}

Table Reference::evaluate(const op::Attention& op) const {
  const int dims = op.head_dim;
  const int heads = plan_->value(op.queries).cols / dims;
  const int kv_heads = plan_->value(op.keys).cols / dims;
  const auto head_of = [&](auto& row, int head) { return std::span(row).subspan(std::size_t{1} * head * dims, dims); };
  Table out(tokens_.size(), Row(plan_->value(op.out).cols));
  for (std::size_t row = 0; row < out.size(); ++row) {
    const Table& keys = history(op.keys, tokens_[row].sequence);
    const Table& values = history(op.values, tokens_[row].sequence);
    const int last = tokens_[row].position;
    const int count = op.window == 0 ? last + 1 : std::min(last + 1, op.window);
    for (int head = 0; head < heads; ++head) {
      const int kv_head = head * kv_heads / heads;
      const auto query = head_of(value(op.queries)[row], head);
      Row weights(count);  // by distance from the query
      for (int back = 0; back < count; ++back)
        weights[back] = op.scale * dot(query, head_of(keys[last - back], kv_head));
      softmax(weights);
      round_if_reduced(weights);
      const auto mixed = head_of(out[row], head);
      for (int back = 0; back < count; ++back) {
        const auto seen = head_of(values[last - back], kv_head);
        for (int dim = 0; dim < dims; ++dim) mixed[dim] += weights[back] * seen[dim];
      }
    }
  }
  return out;
}

Table Reference::evaluate(const op::SelectOutputs& op) const {
  Table out;
  for (const Output& output : outputs_) out.push_back(value(op.in)[output.row]);
  return out;
}

}  // namespace scoria::selftest
