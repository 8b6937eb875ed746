// The ops that work on one row at a time, in place. Fused and unfused plans share them, and so give the same bits.
#pragma once

#include <span>

#include "graph/plan.hpp"

namespace scoria::cpu {

void normalize_row(std::span<float> x, const Norm& norm);
void add_bias(std::span<float> x, const Weight& bias);
void activate(std::span<float> x, Activation activation);
void combine(std::span<float> x, op::Binary::Kind kind, std::span<const float> other);
void rotate(std::span<float> x, const Rope& rope, int position);

}  // namespace scoria::cpu
