#include "selftest/scenario.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "selftest/random_weight.hpp"

namespace scoria::selftest {
namespace {

std::mt19937 seeded_by(std::string_view name) {
  std::seed_seq seed(name.begin(), name.end());
  return std::mt19937(seed);
}

std::vector<std::int32_t> shuffled_indices(int count, std::mt19937& random) {
  std::vector<std::int32_t> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::shuffle(indices, random);
  return indices;
}

std::int32_t take_last(std::vector<std::int32_t>& free) {
  const std::int32_t last = free.at(free.size() - 1);
  free.pop_back();
  return last;
}

}  // namespace

Weight f32_weight(int cols, const std::vector<float>& numbers) {
  return make_weight("selftest", weight_type("F32"), std::ssize(numbers) / cols, cols, numbers);
}

Step Batch::step() const {
  Step step;
  for (const Piece& piece : pieces) {
    step.spans.push_back({.sequence = piece.sequence,
                          .first_position = piece.first_position,
                          .tokens = piece.tokens,
                          .pages = {.whole = piece.pages.whole, .window = piece.pages.window},
                          .state_in = piece.state_in,
                          .state_out = piece.state_out,
                          .rope_shift = piece.rope_shift,
                          .drafted = piece.drafted});
  }
  for (const Draw& draw : draws) {
    step.outputs.push_back({.row = draw.row, .sampler = draw.sampler, .recent = draw.recent});
  }
  return step;
}

Scenario::Scenario(std::string_view name, int number)
    : random_(seeded_by(name)), number_(number), free_states_(shuffled_indices(kCache.states, random_)) {
  for (const Pool pool : kPools) free_pages_[pool] = shuffled_indices(kCache.pages[pool], random_);
  for (Sequence& sequence : sequences_) sequence.now.state = take_last(free_states_);
}

int Scenario::below(int limit) {
  return std::uniform_int_distribution(0, limit - 1)(random_);
}

std::vector<float> Scenario::normal(std::size_t count, float deviation, float mean) {
  std::normal_distribution distribution(mean, deviation);
  std::vector<float> numbers(count);
  for (float& number : numbers) number = distribution(random_);
  return numbers;
}

float Scenario::gain() {
  return std::uniform_real_distribution(0.3F, 1.6F)(random_);
}

// Neighbouring groups differ in size, so that a kernel that takes the wrong group's scale is far off.
Weight Scenario::uneven(std::string_view type, int rows, int cols, float deviation) {
  constexpr std::size_t kSmallestGroup = 16;
  if (weight_type(type).encode == nullptr) return random_blocks(random_, weight_type(type), rows, cols, deviation);
  std::vector<float> numbers = normal(static_cast<std::size_t>(rows) * cols, deviation);
  float factor = 1;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i % kSmallestGroup == 0) factor = gain();
    numbers[i] *= factor;
  }
  return make_weight("selftest", weight_type(type), rows, cols, numbers);
}

Weight Scenario::matrix(std::string_view type, int rows, int cols) {
  return uneven(type, rows, cols, 1 / std::sqrt(static_cast<float>(cols)));
}

Weight Scenario::table(std::string_view type, int rows, int cols) {
  return uneven(type, rows, cols, 1);
}

std::vector<float> Scenario::poisoned(int cols, float deviation, float mean) {
  std::vector<float> numbers = normal(std::size_t{kVocabulary} * cols, deviation, mean);
  std::fill_n(numbers.begin(), cols, std::numeric_limits<float>::quiet_NaN());
  return numbers;
}

Norm Scenario::norm(Norm::Kind kind, int cols) {
  constexpr float kEps = 0.1F;  // large enough to be missed
  Norm norm{.kind = kind, .eps = kEps, .scale = f32_weight(cols, normal(cols, 0.3F, 1))};
  if (kind == Norm::Kind::layer) norm.shift = bias(cols);
  return norm;
}

Norm Scenario::head_norm(Norm::Kind kind, int head_dim) {
  Norm per_head = norm(kind, head_dim);
  per_head.head_dim = head_dim;
  return per_head;
}

Rope Scenario::rope(Rope::Pairing pairing, int head_dim, int rotated_dims, int positions) {
  std::vector<float> turns;
  for (const float angle : normal(static_cast<std::size_t>(positions) * rotated_dims / 2, std::numbers::pi_v<float>)) {
    turns.insert(turns.end(), {std::cos(angle), std::sin(angle)});
  }
  return {.table = f32_weight(rotated_dims, turns), .head_dim = head_dim, .pairing = pairing};
}

void Scenario::set_graph(std::function<void(Graph&)> record) {
  record_ = std::move(record);
  const Plan probe = plan(kOneToken);
  if (const auto* input = probe.find<op::Input>()) input_cols_ = probe.value(input->out).cols;
}

Plan Scenario::plan(StepShape shape) const {
  Graph graph(shape);
  record_(graph);
  return graph.plan();
}

// Finds the pages and slots for a share's tokens.
Batch::Piece Scenario::advance(const Share& share) {
  Sequence& sequence = sequences_.at(share.sequence);
  const Progress before = sequence.now;
  sequence.now.length += share.tokens;
  if (sequence.snapshot && sequence.snapshot->state == before.state) sequence.now.state = take_last(free_states_);
  for (const Pool pool : kPools) {
    std::vector<std::int32_t>& pages = sequence.pages[pool];
    while (std::ssize(pages) * kPageTokens < sequence.now.length) pages.push_back(take_last(free_pages_[pool]));
  }
  sequence.now.length -= share.drafted;
  return {.sequence = share.sequence,
          .first_position = before.length,
          .pages = sequence.pages,
          .state_in = before.state,
          .state_out = sequence.now.state,
          .rope_shift = sequence.rope_shift,
          .drafted = share.drafted};
}

Batch& Scenario::add_step(StepShape shape, const std::vector<Share>& shares) {
  Batch& batch = batches_.emplace_back(Batch{.shape = shape});
  for (const Share& share : shares) {
    Batch::Piece& piece = batch.pieces.emplace_back(advance(share));
    for (int i = 0; i < share.tokens; ++i) {
      piece.tokens.push_back(1 + below(kVocabulary - 1));
      const float deviation = gain();
      const std::vector<float> row = normal(input_cols_, deviation, gain() - 1);
      batch.input.insert(batch.input.end(), row.begin(), row.end());
    }
  }
  return batch;
}

void Scenario::add_usual_steps(StepShape shape) {
  if (shape.tokens == kOneToken.tokens) {
    for (int i = 0; i < 3; ++i) add_step(shape, {{1, 1}});
  } else if (shape.tokens == kEightTokens.tokens) {
    add_step(shape, {{2, 5}, {0, 1}, {1, 2}});
    add_step(shape, {{1, 2}, {2, 1}});
    add_step(shape, {{0, 1}});
  } else {
    add_step(shape, {{1, 65}});
    add_step(shape, {{0, 41}, {1, 23}});
    add_step(shape, {{0, 63}});
  }
}

void Scenario::add_chat_steps() {
  add_step(kTiled, {{0, 67}, {1, 5}});
  add_step(kEightTokens, {{1, 3}, {0, 1}});
  add_step(kOneToken, {{0, 1}});
}

void Scenario::add_spoiling_step(StepShape shape, const std::vector<Share>& shares) {
  Batch& batch = add_step(shape, shares);
  for (Batch::Piece& piece : batch.pieces) std::ranges::fill(piece.tokens, 0);
  batch.judged = false;
}

void Scenario::free_pages(Sequence& sequence, Pool pool, std::size_t count) {
  for (std::size_t& next = sequence.freed[pool]; next < count; ++next) {
    free_pages_[pool].push_back(sequence.pages[pool][next]);
  }
}

void Scenario::free_pages_outside(std::int32_t sequence, int window) {
  Sequence& record = sequences_.at(sequence);
  free_pages(record, Pool::window, std::max(0, record.now.length - window + 1) / kPageTokens);
}

void Scenario::end_sequence(std::int32_t sequence) {
  Sequence& record = sequences_.at(sequence);
  for (const Pool pool : kPools) free_pages(record, pool, record.pages[pool].size());
  record = {.now = {.state = record.now.state}};
}

void Scenario::take_snapshot(std::int32_t sequence) {
  Sequence& record = sequences_.at(sequence);
  record.snapshot = record.now;
}

void Scenario::return_to_snapshot(std::int32_t sequence) {
  Sequence& record = sequences_.at(sequence);
  if (record.now.state != record.snapshot.value().state) free_states_.push_back(record.now.state);
  record.now = *record.snapshot;
}

}  // namespace scoria::selftest
