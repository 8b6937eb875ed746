// Lazy tensors. Calling an op checks its shapes and records it; nothing is computed until a back end runs the plan.
//
// Widths are multiples of kWidthMultiple, except for a linear() with its bias, activation, scale or soft cap: a
// vocabulary, scores of experts, or a number per head or per row.
#pragma once

#include "graph/plan.hpp"

namespace scoria {

class Graph;

// A handle to a [rows, cols] value, valid while its graph lives. Heads lie side by side in a row.
struct Tensor {
  Graph* graph = nullptr;
  ValueId id = -1;

  int cols() const;
  Rows rows() const;
};

class Graph {
 public:
  explicit Graph(StepShape shape);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Lets the host read a tensor after each step.
  void keep(Tensor result) { plan_.results.push_back(result.id); }

  // The ops as they were called. Value ids hold through fuse().
  const Plan& plan() const { return plan_; }

  // For ops.
  Tensor add_value(Value value);
  void add_op(Op op) { plan_.ops.push_back(std::move(op)); }

 private:
  Plan plan_;
};

Tensor input(Graph& graph, int cols);
Tensor embed_tokens(Graph& graph, const Weight& table);
Tensor embed_positions(Graph& graph, const Weight& table);

Tensor normalize(Tensor x, const Norm& norm);
Tensor linear(Tensor x, const Weight& weight);  // x . weight', with weight [out, in]
Tensor operator+(Tensor x, const Weight& bias);
Tensor operator+(Tensor left, Tensor right);
Tensor operator*(Tensor left, Tensor right);  // `right` may have one column, which then scales whole rows
Tensor operator*(Tensor x, float factor);     // a factor of 1 records nothing
Tensor silu(Tensor x);
Tensor gelu(Tensor x);  // the tanh form
Tensor erf_gelu(Tensor x);
Tensor sigmoid(Tensor x);
Tensor soft_cap(Tensor x, float cap);  // cap * tanh(x / cap); a cap of 0 records nothing
Tensor columns(Tensor x, int first, int count);
Tensor rope(Tensor x, const Rope& rope);

struct AttentionOptions {
  int layer = 0;     // names the cache: keys are cache 2 * layer, values the next
  int head_dim = 0;  // a multiple of 8
  float scale = 0;
  int window = 0;  // 0 is none
  float cap = 0;   // 0 is none
  std::optional<Weight> sinks;
  bool bidirectional = false;  // causal between steps only: a token sees all of its span
};

// Stores this step's keys and values in the layer's cache, then attends over it.
Tensor causal_attention(Tensor queries, Tensor keys, Tensor values, const AttentionOptions& options);

// Attends over the cache that an earlier causal_attention() of this graph filled, for `options.layer` and the same
// window.
Tensor shared_attention(Tensor queries, const AttentionOptions& options);

// `scores` is [tokens, experts].
Tensor mix_experts(Tensor x, Tensor scores, Mixture mixture);

// Recurrences, which plan.hpp defines. `layer` names the state: a convolution's is 2 * layer, and the others' the next.
Tensor convolve_silu(Tensor x, const Weight& taps, const std::optional<Weight>& bias, int layer);
Tensor delta_rule(Tensor qkv, Tensor decay, Tensor strength, const DeltaNet& net, int layer);

struct ScanInputs {
  Tensor interval;
  Tensor write;
  Tensor read;
  Weight rates;
  Weight skip;
};

Tensor selective_scan(Tensor x, const ScanInputs& inputs, int layer);

// The rows that Step::outputs names. In a one-token graph that is not `decoding`, that is `x` itself.
Tensor select_outputs(Tensor x);

// Draws a token from each row of logits, which come from select_outputs().
void sample(Tensor logits);

}  // namespace scoria
