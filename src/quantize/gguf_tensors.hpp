// A source's tensors as a standard GGUF file holds them.
#pragma once

#include <vector>

#include "quantize/recipe.hpp"
#include "quantize/source.hpp"
#include "quantize/tensor_file.hpp"

namespace scoria::quantize {

// A GGUF's own tensors keep their names and order. A folder's are stacked, split and reordered as llama.cpp expects.
// They read from `source`, which must outlive them.
std::vector<OutputTensor> gguf_tensors(const Source& source, const Recipe& recipe);

}  // namespace scoria::quantize
