#include "backends/cpu/executor.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/constant_time_sampler.hpp"
#include "backends/cpu/matmul.hpp"
#include "backends/cpu/parallel.hpp"
#include "backends/cpu/recurrences.hpp"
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

// The first plan to name a cache or a state makes it.
void make_once(std::map<int, Buffer>& buffers, int index, std::int64_t floats, std::string_view purpose) {
  const std::size_t bytes = sizeof(float) * floats;
  if (buffers.try_emplace(index, bytes, purpose).first->second.bytes() != bytes) {
    fail(ErrorKind::invalid_argument,
         "Part {} of {} has another size in an earlier plan. Give each model its own back end.", index, purpose);
  }
}

void make_caches_and_states(Device& device, const Plan& plan) {
  for (const Value& value : plan.values) {
    if (value.rows != Rows::cache) continue;
    make_once(device.caches, value.cache_index, device.cache_rows(value.pool) * value.cols, "the KV cache");
  }
  const auto make_state = [&](const auto& op) {
    if constexpr (requires { op.state; }) {
      make_once(device.states, op.state, device.cache_shape.states * state_size(op), "the recurrent state");
    }
  };
  for (const Op& op : plan.ops) std::visit(make_state, op);
}

}  // namespace

Executor::Executor(Device& device, Plan plan) : device_(&device), plan_(std::move(plan)) {
  make_caches_and_states(device, plan_);
  const MemoryPlan memory = plan_memory(lifetimes_of(plan_), kCacheLine);
  for (const std::size_t offset : memory.offsets) offsets_.push_back(offset / sizeof(float));
  arena_bytes_ = memory.bytes;
}

Matrix Executor::matrix(ValueId id) const {
  const Value& value = plan_.value(id);
  if (value.rows == Rows::cache) {
    return {.data = device_->caches.at(value.cache_index).data(),
            .rows = device_->cache_rows(value.pool),
            .cols = value.cols};
  }
  return {.data = device_->arena.data() + offsets_[id],
          .rows = value.rows == Rows::outputs ? std::ssize(outputs_) : std::ssize(places_),
          .cols = value.cols};
}

Matrix Executor::states(int index) const {
  const Buffer& buffer = device_->states.at(index);
  const std::int64_t slots = device_->cache_shape.states;
  return {
      .data = buffer.data(), .rows = slots, .cols = static_cast<std::int64_t>(buffer.bytes() / sizeof(float)) / slots};
}

std::span<float> Executor::destination(ValueId id, std::int64_t index) const {
  const Value& value = plan_.value(id);
  return matrix(id).row(value.rows == Rows::cache ? places_[index].cache_row(value.pool, places_[index].position)
                                                  : index);
}

void Executor::begin(const Step& step, std::span<const float> input) {
  if (device_->arena.bytes() < arena_bytes_) device_->arena = Buffer(arena_bytes_, "a step's activations");
  places_.clear();
  for (const Span& span : step.spans) {
    std::int32_t position = span.first_position;
    for (const TokenId token : span.tokens) {
      places_.push_back({.token = token, .position = position++, .span = &span});
    }
  }
  spans_ = step.spans;
  outputs_ = step.outputs;
  input_ = input;
}

void Executor::run(const Op& op) {
  std::visit([this](const auto& known) { execute(known); }, op);
}

template <typename Change>
void Executor::map_rows(Matrix in, ValueId out, const Change& change) {
  parallel_for(device_->pool, in.rows, [&](std::int64_t index) {
    const std::span<float> row = destination(out, index);
    std::ranges::copy(in.row(index), row.begin());
    change(row, index);
  });
}

Matrix Executor::operand(ValueId in, const std::optional<Norm>& norm) {
  const Matrix x = matrix(in);
  if (!norm) return x;
  const Matrix normed = device_->normed.matrix(x.rows, x.cols);
  parallel_for(device_->pool, x.rows, [&](std::int64_t index) {
    std::ranges::copy(x.row(index), normed.row(index).begin());
    normalize_row(normed.row(index), *norm);
  });
  return normed;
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
        op.by == op::Embed::By::token ? resolve(place.token, place.span->sequence, place.position) : place.position;
    // No check of the step can see a pending token, and a head may have more rows than the embedding.
    op.table.decode_row(row < op.table.rows ? row : 0, out.row(index));
  }
}

void Executor::execute(const op::Normalize& op) {
  map_rows(matrix(op.in), op.out, [&](std::span<float> row, std::int64_t index) {
    normalize_row(row, op.norm);
    if (op.rope) rotate(row, *op.rope, places_[index].rope_row());
    if (op.factor) multiply(row, matrix(*op.factor).row(index));
    if (op.residual) add(row, matrix(*op.residual).row(index));
  });
}

void Executor::execute(const op::Product& op) {
  const Matrix x = operand(op.in, op.norm);
  for (const op::Projection& projection : op.projections) project(x, projection);
}

void Executor::project(Matrix x, const op::Projection& projection) {
  const bool cached = plan_.value(projection.out).rows == Rows::cache;
  const Matrix staged = cached || projection.up ? device_->staged.matrix(x.rows, projection.weight.rows) : Matrix{};
  const Matrix out = cached ? staged : matrix(projection.out);
  matmul(device_->pool, x, projection.weight, out);
  if (projection.up) matmul(device_->pool, x, *projection.up, staged);
  parallel_for(device_->pool, out.rows, [&](std::int64_t index) {
    const std::span<float> row = out.row(index);
    if (projection.bias) add_bias(row, *projection.bias);
    if (projection.scale != 1) scale(row, projection.scale);
    if (projection.rope) rotate(row, *projection.rope, places_[index].rope_row());
    activate(row, projection.activation);
    if (projection.up) multiply(row, staged.row(index));
    if (projection.residual) add(row, matrix(*projection.residual).row(index));
    if (cached) std::ranges::copy(row, destination(projection.out, index).begin());
  });
}

void Executor::execute(const op::AddBias& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { add_bias(row, op.bias); });
}

void Executor::execute(const op::Activate& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { activate(row, op.activation); });
}

void Executor::execute(const op::Scale& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { scale(row, op.factor); });
}

void Executor::execute(const op::SoftCap& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { soft_cap(row, op.cap); });
}

void Executor::execute(const op::Columns& op) {
  const Matrix in = matrix(op.in);
  const Matrix out = matrix(op.out);
  for (std::int64_t index = 0; index < out.rows; ++index) {
    std::ranges::copy(in.row(index).subspan(op.first, out.cols), out.row(index).begin());
  }
}

void Executor::execute(const op::Binary& op) {
  const Matrix right = matrix(op.right);
  const auto combine = op.kind == op::Binary::Kind::add ? add : multiply;
  map_rows(matrix(op.left), op.out, [&](auto row, auto index) { combine(row, right.row(index)); });
}

void Executor::execute(const op::Rotate& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto index) { rotate(row, op.rope, places_[index].rope_row()); });
}

void Executor::execute(const op::CacheWrite& op) {
  map_rows(matrix(op.in), op.out, [](auto, auto) {});
}

void Executor::execute(const op::Attention& op) {
  attend(device_->pool, op,
         {.queries = matrix(op.queries),
          .keys = matrix(op.keys),
          .values = matrix(op.values),
          .out = matrix(op.out),
          .pool = plan_.value(op.keys).pool,
          .depth = plan_.shape.depth},
         places_);
}

void Executor::execute(const op::Experts& op) {
  const Matrix out = matrix(op.out);
  device_->mixer.mix(device_->pool, *op.mixture, operand(op.in, op.norm), matrix(op.scores), out);
  if (op.residual) add(out.all(), matrix(*op.residual).all());
}

void Executor::execute(const op::Convolve& op) {
  convolve(device_->pool, op, {.spans = spans_, .states = states(op.state)}, matrix(op.in), matrix(op.out));
}

void Executor::execute(const op::DeltaRule& op) {
  apply_delta_rule(
      device_->pool, op.net, {.spans = spans_, .states = states(op.state)},
      {.qkv = matrix(op.qkv), .decay = matrix(op.decay), .strength = matrix(op.strength), .out = matrix(op.out)});
}

void Executor::execute(const op::SelectiveScan& op) {
  scan(device_->pool, op, {.spans = spans_, .states = states(op.state)},
       {.in = matrix(op.in),
        .interval = matrix(op.interval),
        .write = matrix(op.write),
        .read = matrix(op.read),
        .out = matrix(op.out)});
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
  parallel_for(device_->pool, std::ssize(outputs_), [&](std::int64_t index) {
    const Output& output = outputs_[index];
    const TokenPlace& place = places_[output.row];
    thread_local std::vector<TokenId> recent;
    recent.reserve(kMaxPenaltyLength);
    recent.clear();
    std::int32_t position = place.position - static_cast<std::int32_t>(output.recent.size());
    for (const TokenId token : output.recent) recent.push_back(resolve(token, place.span->sequence, ++position));
    const auto draw = device_->constant_time ? draw_token_in_constant_time : draw_token;
    tokens[index] = draw(logits.row(index), output.sampler, recent, place.position + 1);
  });
  // Only now, since a new token takes the slot of one that `recent` may have named. The mask turns
  // kNonFiniteLogits into 0 without a branch.
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const TokenPlace& place = places_[outputs_[index].row];
    device_->drawn_for(place.span->sequence, place.position + 1) = tokens[index] & ~(tokens[index] >> 31);
  }
}

}  // namespace scoria::cpu
