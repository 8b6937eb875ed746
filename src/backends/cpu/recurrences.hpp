// The ops that carry state from token to token. plan.hpp has their formulas.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/matrix.hpp"
#include "base/thread_pool.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

// How many numbers one slot of an op's state has.
std::int64_t state_size(const op::Convolve& op);
std::int64_t state_size(const op::DeltaRule& op);
std::int64_t state_size(const op::SelectiveScan& op);

// A step's spans, and the state that they continue.
struct Sequences {
  std::span<const Span> spans;
  Matrix states;  // [slots, state_size]
};

struct DeltaOperands {
  Matrix qkv;
  Matrix decay;
  Matrix strength;
  Matrix out;
};

struct ScanOperands {
  Matrix in;
  Matrix interval;
  Matrix write;
  Matrix read;
  Matrix out;
};

void convolve(ThreadPool& pool, const op::Convolve& op, const Sequences& sequences, Matrix in, Matrix out);
void apply_delta_rule(ThreadPool& pool, const DeltaNet& net, const Sequences& sequences, const DeltaOperands& operands);
void scan(ThreadPool& pool, const op::SelectiveScan& op, const Sequences& sequences, const ScanOperands& operands);

}  // namespace scoria::cpu
