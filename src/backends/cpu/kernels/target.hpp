// What a set of kernels starts from. Its file defines a few constants and primitives (scalar.cpp explains them), and
// then includes generic/all.hpp, which writes every kernel with them.
//
// Only that code is compiled for the set's instructions. With a flag for the whole file, the linker could hand other
// files its copy of an inline function from these headers.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "backends/cpu/kernels/kernels.hpp"
#include "base/bytes.hpp"
#include "quant/half.hpp"

#define SCORIA_PRAGMA(text) _Pragma(#text)

#ifdef __clang__
#define SCORIA_BEGIN_TARGET(features) \
  SCORIA_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define SCORIA_END_TARGET SCORIA_PRAGMA(clang attribute pop)
#else
#define SCORIA_BEGIN_TARGET(features) SCORIA_PRAGMA(GCC push_options) SCORIA_PRAGMA(GCC target(features))
#define SCORIA_END_TARGET SCORIA_PRAGMA(GCC pop_options)
#endif

// For loops over a tile, whose arrays must become registers.
#define SCORIA_UNROLL SCORIA_PRAGMA(GCC unroll 16)
#define SCORIA_INLINE [[gnu::always_inline]] inline
