#pragma once

#include <string_view>

#include "backends/cpu/kernels/kernels.hpp"

namespace scoria::cpu {

// The set of this name; without one, the set that SCORIA_CPU_KERNELS names, or else the fastest.
const Kernels& choose_kernels(std::string_view name = {});

}  // namespace scoria::cpu
