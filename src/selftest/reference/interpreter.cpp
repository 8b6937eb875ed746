#include "selftest/reference/interpreter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "selftest/reference/attention.hpp"
#include "selftest/reference/experts.hpp"
#include "selftest/reference/recurrence.hpp"

namespace scoria::selftest {
namespace {

void normalize_part(std::span<double> part, const Norm& norm) {
  const Row scale = norm.scale ? row_of(*norm.scale, 0) : Row(part.size(), 1);
  const Row shift = norm.shift ? row_of(*norm.shift, 0) : Row(part.size(), 0);
  const auto count = static_cast<double>(part.size());
  if (norm.kind == Norm::Kind::layer) {
    const double mean = std::reduce(part.begin(), part.end()) / count;
    for (double& x : part) x -= mean;
  }
  const double deviation = std::sqrt(dot(part, part) / count + norm.eps);
  for (std::size_t i = 0; i < part.size(); ++i) part[i] = part[i] / deviation * scale[i] + shift[i];
}

}  // namespace

void Reference::run(const Plan& plan, const Step& step, std::span<const float> input) {
  plan_ = &plan;
  step_ = &step;
  input_ = input;
  tokens_.clear();
  for (const Span& span : step.spans) {
    std::int32_t position = span.first_position;
    for (const TokenId id : span.tokens) {
      tokens_.push_back({.id = id, .sequence = span.sequence, .position = position++, .rope_shift = span.rope_shift});
    }
  }
  for (const Op& op : plan.ops) {
    Table table = std::visit([this](const auto& known) { return evaluate(known); }, op);
    for (Row& row : table) round_value(row, arithmetic_);
    if (const std::vector<ValueId> ids = outputs_of(op); !ids.empty()) values_[ids.front()] = std::move(table);
  }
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
  Table out = value(op.in);
  for (Row& row : out) {
    const std::size_t size = op.norm.head_dim == 0 ? row.size() : op.norm.head_dim;
    for (std::size_t part = 0; part < row.size() / size; ++part) normalize_part(part_of(row, part, size), op.norm);
  }
  return out;
}

Table Reference::evaluate(const op::Product& op) const {
  return product(value(op.in), op.projections.front().weight, arithmetic_);
}

Table Reference::evaluate(const op::AddBias& op) const {
  Table out = value(op.in);
  add_bias(out, op.bias);
  return out;
}

Table Reference::pointwise(ValueId in, const std::function<double(double)>& function) const {
  Table out = value(in);
  for (Row& row : out) std::ranges::transform(row, row.begin(), function);
  return out;
}

Table Reference::evaluate(const op::Activate& op) const {
  return pointwise(op.in, [&](double x) { return activated(x, op.activation); });
}

Table Reference::evaluate(const op::Scale& op) const {
  return pointwise(op.in, [&](double x) { return x * op.factor; });
}

Table Reference::evaluate(const op::SoftCap& op) const {
  return pointwise(op.in, [&](double x) { return capped(x, op.cap); });
}

Table Reference::evaluate(const op::Columns& op) const {
  const int last = op.first + plan_->value(op.out).cols;
  Table out;
  for (const Row& row : value(op.in)) out.emplace_back(row.begin() + op.first, row.begin() + last);
  return out;
}

Table Reference::evaluate(const op::Binary& op) const {
  const auto apply = [&](double a, double b) { return op.kind == op::Binary::Kind::add ? a + b : a * b; };
  Table out = value(op.left);
  for (std::size_t row = 0; row < out.size(); ++row) {
    const Row& right = value(op.right)[row];
    const Row spread = right.size() == 1 ? Row(out[row].size(), right.front()) : right;
    std::ranges::transform(out[row], spread, out[row].begin(), apply);
  }
  return out;
}

Table Reference::evaluate(const op::Rotate& op) const {
  const Table& in = value(op.in);
  const auto half = static_cast<std::size_t>(op.rope.table.cols / 2);
  const bool adjacent = op.rope.pairing == Rope::Pairing::adjacent;
  Table out = in;
  for (std::size_t row = 0; row < out.size(); ++row) {
    const Row turns = row_of(op.rope.table, tokens_[row].position + tokens_[row].rope_shift);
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
    round_cached(cache.back(), arithmetic_, int8_cache_);
  }
  return {};
}

std::span<const Row> Reference::history(ValueId cache, const Token& token) const {
  return std::span(caches_.at({plan_->value(cache).cache_index, token.sequence})).first(token.position + 1);
}

Table Reference::evaluate(const op::Attention& op) const {
  Table out;
  for (const Token& token : tokens_) {
    const Row& queries = value(op.queries)[out.size()];
    out.push_back(attend(op, queries, history(op.keys, token), history(op.values, token), arithmetic_));
  }
  return out;
}

Table Reference::evaluate(const op::Experts& op) const {
  return mix(*op.mixture, value(op.in), value(op.scores), arithmetic_);
}

Table Reference::recur(int state, const std::function<Row(std::size_t row, Table& state)>& advance) {
  Table out;
  for (const Span& span : step_->spans) {
    Table carried = span.first_position == 0 ? Table() : states_.at({state, span.state_in});
    for (int left = span.size() - 1; left >= 0; --left) {
      out.push_back(advance(out.size(), carried));
      if (left == span.drafted) states_[{state, span.state_out}] = carried;
    }
  }
  return out;
}

Table Reference::evaluate(const op::Convolve& op) {
  return recur(op.state, [&](std::size_t row, Table& state) { return convolve_token(op, value(op.in)[row], state); });
}

Table Reference::evaluate(const op::DeltaRule& op) {
  return recur(op.state, [&](std::size_t row, Table& state) {
    return delta_token(op.net, value(op.qkv)[row], value(op.decay)[row], value(op.strength)[row], state);
  });
}

Table Reference::evaluate(const op::SelectiveScan& op) {
  return recur(op.state, [&](std::size_t row, Table& state) {
    return scan_token(op, value(op.in)[row], value(op.interval)[row], value(op.write)[row], value(op.read)[row], state);
  });
}

Table Reference::evaluate(const op::SelectOutputs& op) const {
  Table out;
  for (const Output& output : step_->outputs) out.push_back(value(op.in)[output.row]);
  return out;
}

}  // namespace scoria::selftest
