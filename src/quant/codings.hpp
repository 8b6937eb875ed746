// The arithmetic of each Coding: from an unpacked block to its weights, and back.
#pragma once

#include <span>

#include "quant/weight_type.hpp"

namespace scoria {

// `weights` is one block, and `coding` one of the quantized ones.
void dequantize_block(Coding coding, int bits, const UnpackedBlock& block, std::span<float> weights);

// Scales each group to its extremes and rounds to nearest. It does not search for scales with less error.
UnpackedBlock quantize_block(Coding coding, int bits, std::span<const float> weights);

}  // namespace scoria
