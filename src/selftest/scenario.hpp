// What a case is made of: seeded weights, a graph over them, and a list of steps.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "graph/backend.hpp"
#include "graph/graph.hpp"

namespace scoria::selftest {

inline constexpr CacheShape kCache{.pages = {.whole = 32, .window = 36}, .sequences = 8, .states = 12};
inline constexpr int kVocabulary = 260;

// Back ends choose kernels by shape.
inline constexpr int kShallow = 256;
inline constexpr StepShape kOneToken{.tokens = 1, .outputs = 1, .depth = kShallow};
inline constexpr StepShape kEightTokens{.tokens = 8, .outputs = 8, .depth = kShallow};
inline constexpr StepShape kTiled{.tokens = 128, .outputs = 8, .depth = kShallow};

inline constexpr StepShape kReplies{.tokens = 32, .outputs = 32, .depth = kShallow, .decoding = true};

constexpr StepShape deep(StepShape shape) {
  shape.depth = kCache.pages.whole * kPageTokens;
  return shape;
}

inline constexpr StepShape kFullChunk = deep({.tokens = 512, .outputs = 1});

// Rows of `cols` numbers, as they stand.
Weight f32_weight(int cols, const std::vector<float>& numbers);

// A Step that owns its data, with the shape of the program that runs it.
struct Batch {
  struct Piece {
    std::int32_t sequence = 0;
    std::int32_t first_position = 0;
    std::vector<TokenId> tokens;
    PerPool<std::vector<std::int32_t>> pages;
    std::int32_t state_in = 0;
    std::int32_t state_out = 0;
    std::int32_t rope_shift = 0;
    std::int32_t drafted = 0;
  };
  struct Draw {
    std::int32_t row = 0;
    SamplerSettings sampler;
    std::vector<TokenId> recent;
  };

  StepShape shape;
  std::vector<Piece> pieces;
  std::vector<Draw> draws;
  std::vector<float> input;
  bool judged = true;  // false for a step that only spoils caches and states

  Step step() const;
};

class Scenario {
 public:
  // The name seeds all data. Scenarios that run on one back end need different numbers.
  Scenario(std::string_view name, int number);

  // Names caches and states that no other scenario uses.
  int layer(int index = 0) const { return number_ * kLayers + index; }

  int below(int limit);
  std::vector<float> normal(std::size_t count, float deviation = 1, float mean = 0);
  Weight matrix(std::string_view type, int rows, int cols);  // keeps the size of what it multiplies
  Weight table(std::string_view type, int rows, int cols);   // numbers of about 1
  Weight bias(int cols) { return table("F32", 1, cols); }
  // Numbers for a table with a row per token. Token 0, which no ordinary step has, is NaN throughout.
  std::vector<float> poisoned(int cols, float deviation = 1, float mean = 0);
  Norm norm(Norm::Kind kind, int cols);
  Norm head_norm(Norm::Kind kind, int head_dim);
  Rope rope(Rope::Pairing pairing, int head_dim, int rotated_dims, int positions = kShallow);

  // `record` is called once per shape, so it must make no weights. Set it before adding steps.
  void set_graph(std::function<void(Graph&)> record);
  Plan plan(StepShape shape) const;

  struct Share {
    std::int32_t sequence;
    int tokens;
    int drafted = 0;  // of those, the last; the next step takes their place
  };
  // Continues sequences with random tokens, never token 0, and random input. Pages come in shuffled order.
  Batch& add_step(StepShape shape, const std::vector<Share>& shares);
  // Steps that fill the shape wholly and partly, with one sequence and several.
  void add_usual_steps(StepShape shape);
  // One step of each shape, which continue two sequences.
  void add_chat_steps();
  // A step of token 0 alone, which is not judged. With poisoned() tables it leaves NaN in all that it writes.
  void add_spoiling_step(StepShape shape, const std::vector<Share>& shares);
  const std::vector<Batch>& batches() const { return batches_; }

  // Both make the freed pages the next to be handed out.
  void free_pages_outside(std::int32_t sequence, int window);  // of Pool::window
  void end_sequence(std::int32_t sequence);                    // it starts again in the slot of state that it leaves

  // A sequence updates its state in place, unless that would overwrite its snapshot. It can take only one.
  void take_snapshot(std::int32_t sequence);
  void return_to_snapshot(std::int32_t sequence);

  void shift_rope(std::int32_t sequence, std::int32_t rows) { sequences_.at(sequence).rope_shift = rows; }

 private:
  static constexpr int kLayers = 4;

  struct Progress {
    std::int32_t length = 0;
    std::int32_t state = 0;
  };
  struct Sequence {
    Progress now;
    std::optional<Progress> snapshot;
    PerPool<std::vector<std::int32_t>> pages;
    PerPool<std::size_t> freed;  // these first entries are stale
    std::int32_t rope_shift = 0;
  };

  Batch::Piece advance(const Share& share);
  void free_pages(Sequence& sequence, Pool pool, std::size_t count);
  float gain();
  Weight uneven(std::string_view type, int rows, int cols, float deviation);

  std::mt19937 random_;
  int number_;
  std::function<void(Graph&)> record_;
  int input_cols_ = 0;
  PerPool<std::vector<std::int32_t>> free_pages_;
  std::vector<std::int32_t> free_states_;
  std::array<Sequence, kCache.sequences> sequences_;
  std::vector<Batch> batches_;
};

}  // namespace scoria::selftest
