#pragma once

#include "graph/plan.hpp"

namespace scoria {

// Drops ops that nothing needs, and folds norms, biases, RoPE, activations, residuals and cache writes into the matrix
// products beside them. A dense layer becomes five ops: QKV, attention, output, gate and up, down.
//
// The outcome does not depend on the plan's shape, so all programs of a model use the weights in one arrangement. (A
// plan that wants no output drops its last layer's queries, so that layer's K and V may be held twice.)
Plan fuse(Plan plan);

// Only the first of that.
Plan without_unused(Plan plan);

}  // namespace scoria
