// Weights that have a type, a shape and an address of their own, but take no memory. They read as zeros. With them a
// model can be built and measured before its real weights exist.
#pragma once

#include "quant/weight.hpp"

namespace scoria {

// Has the name, type and shape of `like`.
Weight blank_like(Weight like);

// Slices of a blank weight are blank.
bool is_blank(const Weight& weight);

}  // namespace scoria
