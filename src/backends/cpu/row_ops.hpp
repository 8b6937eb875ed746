// The ops that work on one row at a time, in place. Fused and unfused plans share them, and so give the same bits.
#pragma once

#include <span>

#include "graph/plan.hpp"

namespace scoria::cpu {

// An `other` that is narrower than `x` repeats: it is one head wide, or one number.
void add(std::span<float> x, std::span<const float> other);
void multiply(std::span<float> x, std::span<const float> other);

void add_bias(std::span<float> x, const Weight& bias);
void scale(std::span<float> x, float factor);
void soft_cap(std::span<float> x, float cap);
void normalize_row(std::span<float> x, const Norm& norm);
void activate(std::span<float> x, Activation activation);
void activate_and_gate(std::span<float> x, Activation activation, std::span<const float> up);
void rotate(std::span<float> x, const Rope& rope, int table_row);

}  // namespace scoria::cpu
