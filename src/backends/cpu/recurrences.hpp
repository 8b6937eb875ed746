// The ops that carry state from token to token. plan.hpp has their formulas.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/team.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

// How many numbers one slot of an op's state has.
std::int64_t state_size(const op::Convolve& op, const Kernels& kernels);
std::int64_t state_size(const op::DeltaRule& op, const Kernels& kernels);
std::int64_t state_size(const op::SelectiveScan& op, const Kernels& kernels);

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

void convolve(Team& team, const op::Convolve& op, const Sequences& sequences, Matrix in, Matrix out);
void apply_delta_rule(Team& team, const DeltaNet& net, const Sequences& sequences, const DeltaOperands& operands);
void scan(Team& team, const op::SelectiveScan& op, const Sequences& sequences, const ScanOperands& operands);

}  // namespace scoria::cpu
