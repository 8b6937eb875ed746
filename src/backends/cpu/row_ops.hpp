// The ops that apply weights to one row, in place. Fused and unfused plans share them, and so give the same bits.
#pragma once

#include <span>

#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/scratch.hpp"

namespace scoria::cpu {

// The numbers of a vector of weights from `first` on.
void decode_part(const Weight& vector, std::int64_t first, std::span<float> out);

// `x` is the columns of a row from `first` on.
void add_bias(const Kernels& kernels, std::span<float> x, const Weight& bias, std::int64_t first = 0);

void normalize_row(const Kernels& kernels, std::span<float> x, const Norm& norm);

// `x` itself if there is no norm; else a copy in `scratch`.
std::span<const float> normed_row(const Kernels& kernels, std::span<const float> x, const std::optional<Norm>& norm,
                                  Scratch& scratch);

// `x` is whole heads.
void rotate(const Kernels& kernels, std::span<float> x, const Rope& rope, int table_row);

}  // namespace scoria::cpu
