#include "selftest/scenario.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace scoria::selftest {
namespace {

std::mt19937 seeded_by(std::string_view name) {
  std::seed_seq seed(name.begin(), name.end());
  return std::mt19937(seed);
}

}  // namespace

Step Batch::step() const {
  Step step;
  for (const Piece& piece : pieces) {
    step.spans.push_back({.sequence = piece.sequence,
                          .first_position = piece.first_position,
                          .tokens = piece.tokens,
                          .pages = piece.pages});
  }
  for (const Draw& draw : draws) {
    step.outputs.push_back({.row = draw.row, .sampler = draw.sampler, .recent = draw.recent});
  }
  return step;
}

Scenario::Scenario(std::string_view name, int layer)
    : random_(seeded_by(name)), layer_(layer), free_pages_(kCache.pages) {
  std::iota(free_pages_.begin(), free_pages_.end(), 0);
  std::ranges::shuffle(free_pages_, random_);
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

Norm Scenario::norm(Norm::Kind kind, int cols) {
  constexpr float kEps = 0.1F;  // large enough to be missed
  Norm norm{
      .kind = kind, .eps = kEps, .scale = make_weight("selftest", weight_type("F32"), 1, cols, normal(cols, 0.3F, 1))};
  if (kind == Norm::Kind::layer) norm.shift = bias(cols);
  return norm;
}

Rope Scenario::rope(Rope::Pairing pairing, int head_dim, int rotated_dims) {
  std::vector<float> turns;
  for (const float angle : normal(kShallow * static_cast<std::size_t>(rotated_dims) / 2, std::numbers::pi_v<float>)) {
    turns.insert(turns.end(), {std::cos(angle), std::sin(angle)});
  }
  return {.table = make_weight("selftest", weight_type("F32"), kShallow, rotated_dims, turns),
          .head_dim = head_dim,
          .pairing = pairing};
}

void Scenario::set_graph(std::function<void(Graph&)> record) {
  record_ = std::move(record);
  const Plan probe = plan(kOneToken);
  for (const Op& op : probe.ops) {
    if (const auto* input = std::get_if<op::Input>(&op)) input_cols_ = probe.value(input->out).cols;
  }
}

Plan Scenario::plan(StepShape shape) const {
  Graph graph(shape);
  record_(graph);
  return graph.plan();
}

Batch& Scenario::add_step(StepShape shape, const std::vector<Share>& shares) {
  Batch& batch = batches_.emplace_back(Batch{.shape = shape});
  for (const Share& share : shares) {
    Sequence& sequence = sequences_.at(share.sequence);
    Batch::Piece piece{.sequence = share.sequence, .first_position = sequence.length};
    for (int i = 0; i < share.tokens; ++i) {
      piece.tokens.push_back(1 + below(kVocabulary - 1));
      const float deviation = gain();
      const std::vector<float> row = normal(input_cols_, deviation, gain() - 1);
      batch.input.insert(batch.input.end(), row.begin(), row.end());
      if (sequence.length++ % kPageTokens != 0) continue;
      sequence.pages.push_back(free_pages_.at(free_pages_.size() - 1));
      free_pages_.pop_back();
    }
    piece.pages = sequence.pages;
    batch.pieces.push_back(std::move(piece));
  }
  return batch;
}

void Scenario::add_usual_steps(StepShape shape) {
  if (shape.tokens == kOneToken.tokens) {
    for (int i = 0; i < 3; ++i) add_step(shape, {{1, 1}});
  } else if (shape.tokens == kFewTokens.tokens) {
    add_step(shape, {{2, 5}, {0, 1}, {1, 2}});
    add_step(shape, {{1, 2}, {2, 1}});
    add_step(shape, {{0, 1}});
  } else {
    add_step(shape, {{1, 65}});
    add_step(shape, {{0, 41}, {1, 23}});
    add_step(shape, {{0, 63}});
  }
}

void Scenario::free_pages(Sequence& sequence, std::size_t count) {
  for (; sequence.freed < count; ++sequence.freed) free_pages_.push_back(sequence.pages[sequence.freed]);
}

void Scenario::free_pages_outside(std::int32_t sequence, int window) {
  Sequence& state = sequences_.at(sequence);
  free_pages(state, std::max(0, state.length - window + 1) / kPageTokens);
}

void Scenario::end_sequence(std::int32_t sequence) {
  Sequence& state = sequences_.at(sequence);
  free_pages(state, state.pages.size());
  state = {};
}

}  // namespace scoria::selftest
