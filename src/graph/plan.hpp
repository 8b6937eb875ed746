// A graph as data: the list of ops that a back end turns into a program.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "graph/step.hpp"
#include "quant/weight.hpp"

namespace scoria {

// An index into Plan::values. Each value is written by one op.
using ValueId = std::int32_t;

enum class Rows : std::uint8_t {
  tokens,   // one per token of the step
  outputs,  // one per Step::outputs entry
  cache,    // one per position of every page; lives in the back end, across steps and programs
};

// Kernels move this many numbers at a time. Only a bare projection that is just kept or sampled has another width.
inline constexpr int kWidthMultiple = 4;

// A matrix of f32 numbers. With Precision::fast a back end may store it in fewer bits.
struct Value {
  Rows rows = Rows::tokens;
  int cols = 0;
  int cache_index = -1;  // for Rows::cache: values with equal index are the same memory
};

struct Norm {
  enum class Kind : std::uint8_t { rms, layer };

  Kind kind = Kind::rms;
  float eps = 0;
  Weight scale;  // [1, cols]
  std::optional<Weight> shift;

  // Two norms are equal when they use the same bytes.
  bool operator==(const Norm& other) const;
};

struct Rope {
  enum class Pairing : std::uint8_t {
    adjacent,  // 2i with 2i + 1
    halves,    // i with i + table.cols / 2
  };

  Weight table;      // F32 [positions, rotated dims]: cos and sin of pair 0, then of pair 1, ... A multiple of 4 wide.
  int head_dim = 0;  // dims past the table's width pass unchanged
  Pairing pairing = Pairing::halves;
};

enum class Activation : std::uint8_t { none, silu, gelu };  // gelu is the tanh form

namespace op {

// Rows that the host passes with the step: the boundary of a segment.
struct Input {
  ValueId out;
};

struct Embed {
  enum class By : std::uint8_t { token, position };

  Weight table;
  By by;
  ValueId out;
};

struct Normalize {
  ValueId in;
  Norm norm;
  ValueId out;
};

// One output of a Product. The steps apply in the order of the fields.
struct Projection {
  Weight weight;  // [out cols, in cols]
  std::optional<Weight> bias;
  std::optional<Rope> rope;
  Activation activation = Activation::none;
  std::optional<Weight> up;  // multiplies by (in . up), which has the shape and type of `weight`
  std::optional<ValueId> residual;
  ValueId out;  // if it has Rows::cache, each token's row goes to its position's place
};

// Prologue, matrix products, epilogues. A graph records only the bare form, with one projection; fuse() makes the rest.
// It gives a projection a rope, an activation or a residual, never two of them; `up` only with an activation and no
// bias; and a cache as output only without activation and residual.
struct Product {
  ValueId in;
  std::optional<Norm> norm;
  std::vector<Projection> projections;  // at most kMaxProjections
};

inline constexpr int kMaxProjections = 3;

struct AddBias {
  ValueId in;
  Weight bias;
  ValueId out;
};

struct Activate {
  ValueId in;
  Activation activation;
  ValueId out;
};

struct Binary {
  enum class Kind : std::uint8_t { add, multiply };

  Kind kind;
  ValueId left;
  ValueId right;
  ValueId out;
};

struct Rotate {
  ValueId in;
  Rope rope;
  ValueId out;
};

struct CacheWrite {
  ValueId in;
  ValueId out;  // Rows::cache
};

// Causal attention of each token over its own sequence. Query head h reads KV head h / (heads / kv_heads).
struct Attention {
  ValueId queries;  // [tokens, heads * head_dim]
  ValueId keys;     // [cache, kv_heads * head_dim], this step's included
  ValueId values;
  int head_dim;
  float scale;
  int window;  // a query at q sees a key at k if q - k < window; 0 is no limit
  ValueId out;
};

// Picks the rows that Step::outputs names.
struct SelectOutputs {
  ValueId in;
  ValueId out;
};

// Draws one token per entry of Step::outputs, from the row of the same index.
struct Sample {
  ValueId logits;
};

}  // namespace op

using Op = std::variant<op::Input, op::Embed, op::Normalize, op::Product, op::AddBias, op::Activate, op::Binary,
                        op::Rotate, op::CacheWrite, op::Attention, op::SelectOutputs, op::Sample>;

std::vector<ValueId> inputs_of(const Op& op);
std::vector<ValueId> outputs_of(const Op& op);

struct Plan {
  StepShape shape;
  std::vector<Value> values;     // may hold values that no op uses any longer
  std::vector<Op> ops;           // in an order that can be run; at most one Input and one Sample
  std::vector<ValueId> results;  // what the host may read after a step; never a cache

  const Value& value(ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  // The most rows that a step can give a value, other than a cache.
  int capacity(ValueId id) const { return value(id).rows == Rows::outputs ? shape.outputs : shape.tokens; }
};

}  // namespace scoria
