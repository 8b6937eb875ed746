// Lazy tensors. Calling an op checks its shapes and records it; nothing is computed until a back end runs the plan.
//
// Widths are multiples of kWidthMultiple, except that of a linear() that is only kept or sampled: a vocabulary.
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
Tensor operator*(Tensor left, Tensor right);
Tensor silu(Tensor x);
Tensor gelu(Tensor x);  // the tanh form
Tensor rope(Tensor x, const Rope& rope);

struct AttentionOptions {
  int layer = 0;     // names the cache: keys are cache 2 * layer, values the next
  int head_dim = 0;  // a multiple of 8
  float scale = 0;
  int window = 0;  // 0 is none
};

// Stores this step's keys and values in the layer's cache, then attends over it.
Tensor causal_attention(Tensor queries, Tensor keys, Tensor values, const AttentionOptions& options);

// The rows that Step::outputs names. In a one-token graph that is `x` itself.
Tensor select_outputs(Tensor x);

// Draws a token from each row of logits, which come from select_outputs().
void sample(Tensor logits);

}  // namespace scoria
