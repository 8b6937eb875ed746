// A graph as data: the list of ops that a back end turns into a program.
#pragma once

#include <cstdint>
#include <memory>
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

// Kernels move this many numbers at a time. Only a projection, and pointwise functions of it, may have another width.
inline constexpr int kWidthMultiple = 4;

// A matrix of f32 numbers. With Precision::fast a back end may store it in fewer bits.
struct Value {
  Rows rows = Rows::tokens;
  int cols = 0;
  int cache_index = -1;     // for Rows::cache: values with equal index are the same memory
  Pool pool = Pool::whole;  // for Rows::cache: Pool::window if attention reads it through a window
};

struct Norm {
  enum class Kind : std::uint8_t { rms, layer };

  Kind kind = Kind::rms;
  float eps = 0;
  std::optional<Weight> scale;  // [1, cols], or [1, head_dim]
  std::optional<Weight> shift;
  int head_dim = 0;  // normalizes each run of this many columns apart; 0 takes the whole row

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

enum class Activation : std::uint8_t {
  none,
  silu,
  gelu,  // the tanh form
  sigmoid,
  // Only as an expert's gate: with g = min(gate, 7), it gives g * sigmoid(1.702 g) * (clamp(up, -7, 7) + 1).
  clamped_silu,
  erf_gelu,
};

// A gated MLP: down . (activation(gate . x) * (up . x)), each product plus its bias.
struct Expert {
  Weight gate;  // [hidden, cols]
  Weight up;    // [hidden, cols]
  Weight down;  // [cols, hidden]
  std::optional<Weight> gate_bias;
  std::optional<Weight> up_bias;
  std::optional<Weight> down_bias;
};

inline constexpr int kMaxExperts = 1024;
inline constexpr int kMaxChosenExperts = 32;

// A token takes the `chosen` experts with the highest scores, the lowest index among equals. Their outputs are summed,
// weighted by the softmax of the scores.
struct Mixture {
  std::vector<Expert> experts;  // all with the shapes, types and biases of the first
  int chosen = 0;
  bool renormalize = true;  // whether the softmax is over the chosen scores alone
  Activation activation = Activation::silu;
  std::optional<Weight> expert_scales;  // [1, experts]: further factors on the weights
};

// The gated delta rule. For each value head, with S [key_dim, value_dim] its state:
//   q = q / sqrt(sum(q^2) + 1e-6) / sqrt(key_dim)      k = k / sqrt(sum(k^2) + 1e-6)
//   S = S * exp(decay_rate * softplus(decay + decay_bias))
//   S = S + k (sigmoid(strength) * (v - S'k))'         out = S'q
struct DeltaNet {
  // Which key head a value head h reads.
  enum class Sharing : std::uint8_t {
    grouped,  // h / (value_heads / key_heads)
    tiled,    // h % key_heads
  };

  int key_heads = 0;
  int value_heads = 0;
  int key_dim = 0;
  int value_dim = 0;
  Sharing sharing = Sharing::grouped;
  Weight decay_rate;  // [1, value_heads], negative
  Weight decay_bias;  // [1, value_heads]
};

inline constexpr int kMaxStateDim = 256;  // DeltaNet::key_dim, and a selective scan's state size
inline constexpr int kMaxTaps = 8;

namespace op {

// Rows that the host passes with the step: what earlier parts of a split plan have made.
struct Input {
  ValueId out;
};

struct Embed {
  enum class By : std::uint8_t { token, position };

  Weight table;
  By by;
  ValueId out;
};

// A graph records only the norm; fuse() adds one of the three steps after it, and may make a cache the output.
struct Normalize {
  ValueId in;
  Norm norm;
  std::optional<Rope> rope;  // with a norm of the whole row or of the same heads
  std::optional<ValueId> factor;
  std::optional<ValueId> residual;
  ValueId out;
};

// One output of a Product. The steps apply in the order of the fields.
struct Projection {
  Weight weight;  // [out cols, in cols]
  std::optional<Weight> bias;
  float scale = 1;
  std::optional<Rope> rope;
  Activation activation = Activation::none;
  std::optional<Weight> up;  // multiplies by (in . up), which has the shape and type of `weight`
  std::optional<ValueId> residual;
  ValueId out;  // if it has Rows::cache, each token's row goes to its position's place
};

// Prologue, matrix products, epilogues. A graph records only the bare form, with one projection; fuse() makes the rest.
// It gives a projection a rope, an activation or a residual, never two of them; `up` only with an activation and no
// bias or scale; and a cache as output only without activation and residual.
struct Product {
  ValueId in;
  std::optional<Norm> norm;             // of the whole row, with a scale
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

struct Scale {
  ValueId in;
  float factor;
  ValueId out;
};

// cap * tanh(in / cap)
struct SoftCap {
  ValueId in;
  float cap;
  ValueId out;
};

// As many columns as `out` has.
struct Columns {
  ValueId in;
  int first;
  ValueId out;
};

struct Binary {
  enum class Kind : std::uint8_t { add, multiply };

  Kind kind;
  ValueId left;
  ValueId right;  // as wide as `left`; or, to multiply, one number a row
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

// Attention of each token over its own sequence. Query head h reads KV head h / (heads / kv_heads).
struct Attention {
  ValueId queries;  // [tokens, heads * head_dim]
  ValueId keys;     // [cache, kv_heads * head_dim], this step's included
  ValueId values;
  int head_dim;
  float scale;
  int window;                   // a query at q sees a key at k if q - k < window; 0 is no limit
  float cap = 0;                // scaled scores become cap * tanh(score / cap); 0 is none
  std::optional<Weight> sinks;  // [1, heads]: one more score for each head's softmax, as it stands, with no value
  bool bidirectional = false;   // a token sees the rest of its span too
  ValueId out;
};

// fuse() adds the norm and the residual.
struct Experts {
  ValueId in;
  std::optional<Norm> norm;  // of the whole row, with a scale
  ValueId scores;            // [tokens, experts]
  std::shared_ptr<const Mixture> mixture;
  std::optional<ValueId> residual;
  ValueId out;
};

// The next three carry f32 state from step to step, in the slots that each span names. Ops with equal `state` use the
// same memory.

// SiLU of a causal convolution of each column with itself at earlier positions. Its state is the latest taps - 1 rows.
struct Convolve {
  ValueId in;
  Weight taps;  // [cols, taps]; the last is for the token itself
  std::optional<Weight> bias;
  int state;
  ValueId out;
};

struct DeltaRule {
  ValueId qkv;       // [tokens, 2 * key_heads * key_dim + value_heads * value_dim]: all queries, keys, then values
  ValueId decay;     // [tokens, value_heads]
  ValueId strength;  // [tokens, value_heads]
  DeltaNet net;
  int state;
  ValueId out;  // [tokens, value_heads * value_dim]
};

// Mamba's recurrence. For each column, with s [size] its state and d = softplus(interval):
//   s = s * exp(d * rates) + d * in * write      out = read . s + skip * in
struct SelectiveScan {
  ValueId in;
  ValueId interval;  // [tokens, cols]
  ValueId write;     // [tokens, size]
  ValueId read;      // [tokens, size]
  Weight rates;      // [cols, size], negative
  Weight skip;       // [1, cols]
  int state;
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

using Op = std::variant<op::Input, op::Embed, op::Normalize, op::Product, op::AddBias, op::Activate, op::Scale,
                        op::SoftCap, op::Columns, op::Binary, op::Rotate, op::CacheWrite, op::Attention, op::Experts,
                        op::Convolve, op::DeltaRule, op::SelectiveScan, op::SelectOutputs, op::Sample>;

std::vector<ValueId> inputs_of(const Op& op);
std::vector<ValueId> outputs_of(const Op& op);
bool is_recurrent(const Op& op);

struct Plan {
  StepShape shape;
  std::vector<Value> values;     // may hold values that no op uses any longer
  std::vector<Op> ops;           // in an order that can be run; at most one Input and one Sample
  std::vector<ValueId> results;  // what the host may read after a step; never a cache

  const Value& value(ValueId id) const { return values[static_cast<std::size_t>(id)]; }
  // The most rows that a step can give a value, other than a cache.
  int capacity(ValueId id) const { return value(id).rows == Rows::outputs ? shape.outputs : shape.tokens; }

  // For the ops of which a plan has at most one. Null if it has none.
  template <typename Kind>
  const Kind* find() const {
    for (const Op& op : ops) {
      if (const auto* found = std::get_if<Kind>(&op)) return found;
    }
    return nullptr;
  }
};

// What a sequence must keep from one step to the next.
struct CacheNeeds {
  bool whole = false;      // pages of Pool::whole
  int window = 0;          // pages of Pool::window, for the widest window of any op; 0 if it needs none
  bool recurrent = false;  // slots of state
  PerPool<int> cols;       // of keys and values that a token reads for each position that it sees, in all layers
};

CacheNeeds cache_needs(const Plan& plan);

}  // namespace scoria
