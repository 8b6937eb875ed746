#include "backends/cpu/executor.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/matmul.hpp"
#include "backends/cpu/row_ops.hpp"
#include "backends/cpu/sampler.hpp"
#include "graph/memory_plan.hpp"

namespace scoria::cpu {
namespace {

constexpr std::size_t kCacheLine = 64;

// One per value. Caches, and values that no op writes, take no bytes.
std::vector<Lifetime> lifetimes_of(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.values.size());
  int index = 0;
  for (const Op& op : plan.ops) {
    for (const ValueId id : inputs_of(op)) lifetimes[id].last = index;
    for (const ValueId id : outputs_of(op)) {
      if (plan.value(id).rows == Rows::cache) continue;
      lifetimes[id] = {.bytes = sizeof(float) * plan.capacity(id) * plan.value(id).cols, .first = index, .last = index};
    }
    ++index;
  }
  for (const ValueId id : plan.results) lifetimes[id].last = index;
  return lifetimes;
}

void make_cache(Device& device, const Value& value) {
  const std::size_t bytes = sizeof(float) * device.cache_rows() * value.cols;
  if (device.caches.try_emplace(value.cache_index, bytes, "the KV cache").first->second.bytes() != bytes) {
    fail(ErrorKind::invalid_argument, "Cache {} is not {} wide in an earlier plan. Give each model its own back end.",
         value.cache_index, value.cols);
  }
}

Matrix scratch(std::vector<float>& memory, std::int64_t rows, std::int64_t cols) {
  memory.resize(std::max(memory.size(), static_cast<std::size_t>(rows * cols)));
  return {.data = memory.data(), .rows = rows, .cols = cols};
}

}  // namespace

Executor::Executor(Device& device, Plan plan) : device_(&device), plan_(std::move(plan)) {
  for (const Value& value : plan_.values) {
    if (value.rows == Rows::cache) make_cache(device, value);
  }
  const MemoryPlan memory = plan_memory(lifetimes_of(plan_), kCacheLine);
  for (const std::size_t offset : memory.offsets) offsets_.push_back(offset / sizeof(float));
  arena_bytes_ = memory.bytes;
}

Matrix Executor::matrix(ValueId id) const {
  const Value& value = plan_.value(id);
  if (value.rows == Rows::cache) {
    return {.data = device_->caches.at(value.cache_index).data(), .rows = device_->cache_rows(), .cols = value.cols};
  }
  return {.data = device_->arena.data() + offsets_[id],
          .rows = value.rows == Rows::outputs ? std::ssize(outputs_) : std::ssize(places_),
          .cols = value.cols};
}

void Executor::begin(const Step& step, std::span<const float> input) {
  if (device_->arena.bytes() < arena_bytes_) device_->arena = Buffer(arena_bytes_, "a step's activations");
  places_.clear();
  for (const Span& span : step.spans) {
    std::int32_t position = span.first_position;
    for (const TokenId token : span.tokens) {
      places_.push_back({.token = token, .sequence = span.sequence, .position = position++, .pages = span.pages});
    }
  }
  outputs_ = step.outputs;
  input_ = input;
}

void Executor::run(const Op& op) {
  std::visit([this](const auto& known) { execute(known); }, op);
}

template <typename Change>
void Executor::map_rows(Matrix in, Matrix out, const Change& change) {
  device_->pool.for_each(in.rows, [&](std::int64_t index) {
    std::ranges::copy(in.row(index), out.row(index).begin());
    change(out.row(index), index);
  });
}

TokenId Executor::resolve(TokenId token, std::int32_t sequence, std::int32_t position) const {
  return token == kPendingToken ? device_->drawn_for(sequence, position) : token;
}

void Executor::execute(const op::Input& op) {
  std::ranges::copy(input_, matrix(op.out).data);
}

void Executor::execute(const op::Embed& op) {
  const Matrix out = matrix(op.out);
  for (std::int64_t index = 0; index < out.rows; ++index) {
    const TokenPlace& place = places_[index];
    const std::int64_t row =
        op.by == op::Embed::By::token ? resolve(place.token, place.sequence, place.position) : place.position;
    // No check of the step can see a pending token, and a head may have more rows than the embedding.
    op.table.decode_row(row < op.table.rows ? row : 0, out.row(index));
  }
}

void Executor::execute(const op::Normalize& op) {
  map_rows(matrix(op.in), matrix(op.out), [&](auto row, auto) { normalize_row(row, op.norm); });
}

void Executor::execute(const op::Product& op) {
  Matrix x = matrix(op.in);
  if (op.norm) {
    const Matrix normed = scratch(device_->normed, x.rows, x.cols);
    map_rows(x, normed, [&](auto row, auto) { normalize_row(row, *op.norm); });
    x = normed;
  }
  for (const op::Projection& projection : op.projections) project(x, projection);
}

void Executor::project(Matrix x, const op::Projection& projection) {
  const bool cached = plan_.value(projection.out).rows == Rows::cache;
  const Matrix staged = cached || projection.up ? scratch(device_->staged, x.rows, projection.weight.rows) : Matrix{};
  const Matrix out = cached ? staged : matrix(projection.out);
  matmul(device_->pool, x, projection.weight, out);
  if (projection.up) matmul(device_->pool, x, *projection.up, staged);
  device_->pool.for_each(out.rows, [&](std::int64_t index) {
    const std::span<float> row = out.row(index);
    if (projection.bias) add_bias(row, *projection.bias);
    if (projection.rope) rotate(row, *projection.rope, places_[index].position);
    activate(row, projection.activation);
    if (projection.up) combine(row, op::Binary::Kind::multiply, staged.row(index));
    if (projection.residual) combine(row, op::Binary::Kind::add, matrix(*projection.residual).row(index));
  });
  if (cached) write_cache(out, matrix(projection.out));
}

void Executor::execute(const op::AddBias& op) {
  map_rows(matrix(op.in), matrix(op.out), [&](auto row, auto) { add_bias(row, op.bias); });
}

void Executor::execute(const op::Activate& op) {
  map_rows(matrix(op.in), matrix(op.out), [&](auto row, auto) { activate(row, op.activation); });
}

void Executor::execute(const op::Binary& op) {
  const Matrix right = matrix(op.right);
  map_rows(matrix(op.left), matrix(op.out), [&](auto row, auto index) { combine(row, op.kind, right.row(index)); });
}

void Executor::execute(const op::Rotate& op) {
  map_rows(matrix(op.in), matrix(op.out), [&](auto row, auto index) { rotate(row, op.rope, places_[index].position); });
}

void Executor::write_cache(Matrix rows, Matrix cache) const {
  for (std::int64_t index = 0; index < rows.rows; ++index) {
    const TokenPlace& place = places_[index];
    std::ranges::copy(rows.row(index), cache.row(place.cache_row(place.position)).begin());
  }
}

void Executor::execute(const op::CacheWrite& op) {
  write_cache(matrix(op.in), matrix(op.out));
}

void Executor::execute(const op::Attention& op) {
  attend(device_->pool, op,
         {.queries = matrix(op.queries), .keys = matrix(op.keys), .values = matrix(op.values), .out = matrix(op.out)},
         places_);
}

void Executor::execute(const op::SelectOutputs& op) {
  const Matrix in = matrix(op.in);
  const Matrix out = matrix(op.out);
  for (std::int64_t index = 0; index < out.rows; ++index) {
    std::ranges::copy(in.row(outputs_[index].row), out.row(index).begin());
  }
}

void Executor::execute(const op::Sample& op) {
  const Matrix logits = matrix(op.logits);
  std::vector<TokenId>& tokens = device_->tokens_of(device_->latest);
  tokens.resize(outputs_.size());
  device_->pool.for_each(std::ssize(outputs_), [&](std::int64_t index) {
    const Output& output = outputs_[index];
    const TokenPlace& place = places_[output.row];
    thread_local std::vector<TokenId> recent;
    recent.clear();
    std::int32_t position = place.position - static_cast<std::int32_t>(output.recent.size());
    for (const TokenId token : output.recent) {
      const TokenId known = resolve(token, place.sequence, ++position);
      if (known < logits.cols) recent.push_back(known);
    }
    tokens[index] = draw_token(logits.row(index), output.sampler, recent, place.position + 1);
  });
  // Only now, since a new token takes the slot of one that `recent` may have named.
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const TokenPlace& place = places_[outputs_[index].row];
    device_->drawn_for(place.sequence, place.position + 1) = tokens[index] == kNonFiniteLogits ? 0 : tokens[index];
  }
}

}  // namespace scoria::cpu
