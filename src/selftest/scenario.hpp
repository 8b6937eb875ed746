// What a case is made of: seeded weights, a graph over them, and a list of steps.
#pragma once

#include <array>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

#include "graph/backend.hpp"
#include "graph/graph.hpp"

namespace scoria::selftest {

inline constexpr CacheShape kCache{.pages = 32, .sequences = 8};
inline constexpr int kVocabulary = 260;

// Back ends choose kernels by shape.
inline constexpr int kShallow = 256;
inline constexpr StepShape kOneToken{.tokens = 1, .outputs = 1, .depth = kShallow};
inline constexpr StepShape kFewTokens{.tokens = 8, .outputs = 8, .depth = kShallow};
inline constexpr StepShape kTiled{.tokens = 128, .outputs = 8, .depth = kShallow};

constexpr StepShape deep(StepShape shape) {
  shape.depth = kCache.pages * kPageTokens;
  return shape;
}

// A Step that owns its data, with the shape of the program that runs it.
struct Batch {
  struct Piece {
    std::int32_t sequence = 0;
    std::int32_t first_position = 0;
    std::vector<TokenId> tokens;
    std::vector<std::int32_t> pages;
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
  bool judged = true;  // false for a step that only spoils the cache

  Step step() const;
};

class Scenario {
 public:
  // The name seeds all data. `layer` names caches that no other scenario uses.
  Scenario(std::string_view name, int layer);

  int layer() const { return layer_; }

  int below(int limit);
  std::vector<float> normal(std::size_t count, float deviation = 1, float mean = 0);
  Weight matrix(std::string_view type, int rows, int cols);  // keeps the size of what it multiplies
  Weight table(std::string_view type, int rows, int cols);   // numbers of about 1
  Weight bias(int cols) { return table("F32", 1, cols); }
  Norm norm(Norm::Kind kind, int cols);
  Rope rope(Rope::Pairing pairing, int head_dim, int rotated_dims);

  // `record` is called once per shape, so it must make no weights. Set it before adding steps.
  void set_graph(std::function<void(Graph&)> record);
  Plan plan(StepShape shape) const;

  struct Share {
    std::int32_t sequence;
    int tokens;
  };
  // Continues sequences with random tokens, never token 0, and random input. Pages come in shuffled order.
  Batch& add_step(StepShape shape, const std::vector<Share>& shares);
  // Steps that fill the shape wholly and partly, with one sequence and several.
  void add_usual_steps(StepShape shape);
  const std::vector<Batch>& batches() const { return batches_; }

  // Both make the freed pages the next to be handed out.
  void free_pages_outside(std::int32_t sequence, int window);
  void end_sequence(std::int32_t sequence);

 private:
  struct Sequence {
    std::int32_t length = 0;
    std::vector<std::int32_t> pages;
    std::size_t freed = 0;  // these first entries are stale
  };

  void free_pages(Sequence& sequence, std::size_t count);
  float gain();
  Weight uneven(std::string_view type, int rows, int cols, float deviation);

  std::mt19937 random_;
  int layer_;
  std::function<void(Graph&)> record_;
  int input_cols_ = 0;
  std::vector<std::int32_t> free_pages_;
  std::array<Sequence, kCache.sequences> sequences_;
  std::vector<Batch> batches_;
};

}  // namespace scoria::selftest
