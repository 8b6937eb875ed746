// What llama.cpp's converter does to a tensor, done at load. Each result has bytes of its own. Rows of a blank
// weight are not moved: the result is blank too.
#pragma once

#include <cstdint>
#include <string>

#include "quant/weight.hpp"

namespace scoria {

class TensorPool;

// For Module::load.
Weight transposed(TensorPool& pool, const std::string& name);  // [in, out] to [out, in], or each of a stack
Weight plus_one(TensorPool& pool, const std::string& name);
Weight negated_exp(TensorPool& pool, const std::string& name);
Weight repacked_mxfp4(TensorPool& pool, const std::string& name);  // from NAME_blocks and NAME_scales

// Where runs of `run` rows alternate between two matrices, puts all of the first before all of the second. It does so
// within each of `parts` equal parts of the weight, which must hold whole pairs of runs.
Weight deinterleave_rows(const Weight& weight, std::int64_t run, std::int64_t parts);

// The same for the columns of each row.
Weight deinterleave_columns(const Weight& weight, std::int64_t run);

// [rows, 2 * cols] to [2 * rows, cols]: the left half of the matrix, and below it the right.
Weight stack_halves(const Weight& weight);

}  // namespace scoria
