// How much the rounding of one matrix is expected to change a model's output.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "quantize/source.hpp"

namespace scoria::quantize {

// For Source::matrices()[matrix] in each of `types`: the relative squared error of a sample of its weights, times what
// such an error does in its place. It is in nats of KL divergence a token, roughly, and the harms of matrices add up.
std::vector<double> expected_harm(const Source& source, std::size_t matrix, std::span<const WeightType* const> types);

}  // namespace scoria::quantize
