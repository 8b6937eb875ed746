// Test weights of types that have no encoder.
#pragma once

#include <random>

#include "quant/weight.hpp"

namespace scoria::selftest {

// A matrix of random bytes, so that every field takes every value. Each block is finite, and its root mean square is
// within a factor of two of `deviation`.
Weight random_blocks(std::mt19937& random, const WeightType& type, int rows, int cols, float deviation);

}  // namespace scoria::selftest
