#include "backends/cpu/executor.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/attention.hpp"
#include "backends/cpu/constant_time_sampler.hpp"
#include "backends/cpu/experts.hpp"
#include "backends/cpu/op_weights.hpp"
#include "backends/cpu/recurrences.hpp"
#include "backends/cpu/row_ops.hpp"
#include "backends/cpu/sampler.hpp"
#include "base/error.hpp"

namespace scoria::cpu {
namespace {

// The first plan to name a cache or a state makes it.
void make_once(std::map<int, Buffer>& buffers, const std::map<int, std::size_t>& sizes, std::string_view purpose) {
  for (const auto& [index, bytes] : sizes) {
    if (buffers.try_emplace(index, bytes, purpose).first->second.bytes() != bytes) {
      fail(ErrorKind::invalid_argument,
           "Part {} of {} has another size in an earlier plan. Give each model its own back end.", index, purpose);
    }
  }
}

}  // namespace

Executor::Executor(Device& device, Plan plan)
    : device_(&device), plan_(std::move(plan)), layout_(plan_, device.team, device.precision, device.cache_shape) {
  make_once(device.caches, layout_.cache_bytes, "the KV cache");
  make_once(device.states, layout_.state_bytes, "the recurrent state");
  device.team.reserve(layout_.team_bytes);
  std::vector<ResidentMatrix*> matrices;
  for (OpLayout& op : layout_.ops) {
    device.multiplier.reserve(op.matrices.size());
    for (ResidentMatrix& matrix : op.matrices) matrices.push_back(&matrix);
  }
  device.resident.place(device.team, matrices);
  for (Op& op : plan_.ops) {
    for (Weight* weight : own_weights_of(op)) device.resident.move_if_small(*weight);
  }
}

Matrix Executor::matrix(ValueId id) const {
  const Value& value = plan_.value(id);
  return {.data = reinterpret_cast<float*>(device_->arena.data() + layout_.offsets[id]),
          .rows = value.rows == Rows::outputs ? std::ssize(outputs_) : std::ssize(places_),
          .cols = value.cols};
}

Cache Executor::cache(ValueId id) const {
  const Value& value = plan_.value(id);
  return {value, device_->cache_type(), device_->caches.at(value.cache_index).data()};
}

Matrix Executor::states(int index) const {
  const Buffer& buffer = device_->states.at(index);
  const std::int64_t slots = device_->cache_shape.states;
  return {.data = reinterpret_cast<float*>(buffer.data()),
          .rows = slots,
          .cols = static_cast<std::int64_t>(buffer.bytes() / sizeof(float)) / slots};
}

Scratch Executor::working_memory() const {
  return Scratch(device_->arena.all().subspan(running_->offset, running_->bytes));
}

void Executor::begin(const Step& step, std::span<const float> input) {
  if (device_->arena.bytes() < layout_.arena_bytes) {
    device_->arena = {};  // first, so that the two never add up
    device_->arena = Buffer(layout_.arena_bytes, "a step's activations", Buffer::Pages::huge);
  }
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

void Executor::run(std::size_t index) {
  running_ = &layout_.ops[index];
  std::visit([this](const auto& known) { execute(known); }, plan_.ops[index]);
}

template <typename Change>
void Executor::map_rows(Matrix in, ValueId out, const Change& change) {
  const bool cached = plan_.value(out).rows == Rows::cache;
  device_->team.run_rows(in.rows, in.cols, [&](std::int64_t index, Scratch scratch) {
    const std::span<float> row = cached ? scratch.take(in.cols) : matrix(out).row(index);
    std::ranges::copy(in.row(index), row.begin());
    change(row, index);
    if (cached) cache(out).store(kernels(), places_[index], 0, row);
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
  device_->team.run_rows(out.rows, out.cols, [&](std::int64_t index, Scratch /*unused*/) {
    const TokenPlace& place = places_[index];
    const std::int64_t row =
        op.by == op::Embed::By::token ? resolve(place.token, place.span->sequence, place.position) : place.position;
    // No check of the step can see a pending token, and a head may have more rows than the embedding.
    device_->resident.decode_row(kernels(), op.table, row < op.table.rows ? row : 0, out.row(index));
  });
}

void Executor::execute(const op::Normalize& op) {
  map_rows(matrix(op.in), op.out, [&](std::span<float> row, std::int64_t index) {
    normalize_row(kernels(), row, op.norm);
    if (op.rope) rotate(kernels(), row, *op.rope, places_[index].rope_row());
    if (op.factor) kernels().multiply_by(row, matrix(*op.factor).row(index).data());
    if (op.residual) kernels().add(row, matrix(*op.residual).row(index).data());
  });
}

std::optional<Operand> Executor::as_groups(ValueId id) const {
  if (!layout_.is_groups[id]) return std::nullopt;
  const Matrix size = matrix(id);
  Scratch memory(device_->arena.all().subspan(layout_.offsets[id]));
  return Operand::make(Operand::kGroupsAlone, size.rows, size.cols, memory);
}

Operand Executor::operand_of(const op::Product& op) {
  if (const std::optional<Operand> ready = as_groups(op.in)) return *ready;
  const Matrix in = matrix(op.in);
  Scratch memory = working_memory();
  Operand x = Operand::make(running_->forms, in.rows, in.cols, memory);
  if (op.norm || x.terms > 0) {
    device_->team.run_rows(in.rows, in.cols, [&](std::int64_t index, Scratch scratch) {
      x.store(kernels(), index, 0, normed_row(kernels(), in.row(index), op.norm, scratch));
    });
  }
  if (!op.norm) x.floats = in;
  return x;
}

void Executor::execute(const op::Product& op) {
  const Operand x = operand_of(op);
  Multiplier& multiplier = device_->multiplier;
  multiplier.clear();
  const ResidentMatrix* next = running_->matrices.data();
  for (const op::Projection& projection : op.projections) {
    const std::int64_t head = projection.rope ? projection.rope->head_dim : 1;
    const bool cached = plan_.value(projection.out).rows == Rows::cache;
    const int run = cached ? kStripCols : layout_.is_groups[projection.out] ? kGroupWeights : 1;  // stored together
    multiplier.add({.x = x, .weight = next++, .up = projection.up ? next++ : nullptr, .row_unit = std::lcm(head, run)});
  }
  multiplier.run(device_->team,
                 [&](const Piece& piece, const Sums& sums) { finish(op.projections[piece.index], piece, sums); });
}

void Executor::finish(const op::Projection& projection, const Piece& piece, const Sums& sums) const {
  const bool cached = plan_.value(projection.out).rows == Rows::cache;
  const std::optional<Cache> to_cache = cached ? std::optional(cache(projection.out)) : std::nullopt;
  const std::optional<Operand> to_groups = as_groups(projection.out);
  const Matrix out = matrix(projection.out);
  const Matrix residual = projection.residual ? matrix(*projection.residual) : Matrix{};
  const std::int64_t col = piece.first_row;
  for (std::int64_t i = 0; i < piece.tokens; ++i) {
    const std::int64_t token = piece.first_token + i;
    const std::span<float> row = sums.row(i);
    if (projection.bias) add_bias(kernels(), row, *projection.bias, col);
    if (projection.scale != 1) kernels().scale(row, projection.scale);
    if (projection.rope) rotate(kernels(), row, *projection.rope, places_[token].rope_row());
    if (projection.activation != Activation::none) {
      kernels().activate(row, projection.activation, projection.up ? sums.up_row(i).data() : nullptr);
    }
    if (projection.residual) kernels().add(row, &residual.row(token)[col]);
    if (to_cache) {
      to_cache->store(kernels(), places_[token], col, row);
    } else if (to_groups) {
      to_groups->store(kernels(), token, col, row);
    } else {
      std::ranges::copy(row, &out.row(token)[col]);
    }
  }
}

void Executor::execute(const op::AddBias& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { add_bias(kernels(), row, op.bias); });
}

void Executor::execute(const op::Activate& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { kernels().activate(row, op.activation, nullptr); });
}

void Executor::execute(const op::Scale& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { kernels().scale(row, op.factor); });
}

void Executor::execute(const op::SoftCap& op) {
  map_rows(matrix(op.in), op.out, [&](auto row, auto) { kernels().soft_cap(row, op.cap); });
}

void Executor::execute(const op::Columns& op) {
  const Matrix in = matrix(op.in);
  const Matrix out = matrix(op.out);
  device_->team.run_rows(out.rows, out.cols, [&](std::int64_t index, Scratch /*unused*/) {
    std::ranges::copy(in.row(index).subspan(op.first, out.cols), out.row(index).begin());
  });
}

void Executor::execute(const op::Binary& op) {
  const Matrix right = matrix(op.right);
  const auto combine = op.kind == op::Binary::Kind::add ? kernels().add : kernels().multiply_by;
  map_rows(matrix(op.left), op.out, [&](std::span<float> row, std::int64_t index) {
    if (right.cols == std::ssize(row)) {
      combine(row, right.row(index).data());
    } else {
      kernels().scale(row, right.row(index).front());
    }
  });
}

void Executor::execute(const op::Rotate& op) {
  map_rows(matrix(op.in), op.out,
           [&](auto row, auto index) { rotate(kernels(), row, op.rope, places_[index].rope_row()); });
}

void Executor::execute(const op::CacheWrite& op) {
  map_rows(matrix(op.in), op.out, [](auto, auto) {});
}

void Executor::execute(const op::Attention& op) {
  attend(device_->team, op,
         {.queries = matrix(op.queries),
          .keys = cache(op.keys),
          .values = cache(op.values),
          .out = matrix(op.out),
          .places = places_},
         working_memory());
}

void Executor::execute(const op::Experts& op) {
  mix_experts(device_->team, device_->multiplier, op,
              {.in = matrix(op.in),
               .scores = matrix(op.scores),
               .residual = op.residual ? matrix(*op.residual) : Matrix{},
               .out = matrix(op.out),
               .matrices = running_->matrices},
              working_memory());
}

void Executor::execute(const op::Convolve& op) {
  convolve(device_->team, op, {.spans = spans_, .states = states(op.state)}, matrix(op.in), matrix(op.out));
}

void Executor::execute(const op::DeltaRule& op) {
  apply_delta_rule(
      device_->team, op.net, {.spans = spans_, .states = states(op.state)},
      {.qkv = matrix(op.qkv), .decay = matrix(op.decay), .strength = matrix(op.strength), .out = matrix(op.out)});
}

void Executor::execute(const op::SelectiveScan& op) {
  scan(device_->team, op, {.spans = spans_, .states = states(op.state)},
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
  device_->team.run(std::ssize(outputs_), [&](std::int64_t index, Scratch scratch) {
    const Output& output = outputs_[index];
    const TokenPlace& place = places_[output.row];
    const std::span<TokenId> recent = scratch.take<TokenId>(std::ssize(output.recent));
    std::int32_t position = place.position - static_cast<std::int32_t>(output.recent.size());
    for (std::size_t i = 0; i < recent.size(); ++i)
      recent[i] = resolve(output.recent[i], place.span->sequence, ++position);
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
