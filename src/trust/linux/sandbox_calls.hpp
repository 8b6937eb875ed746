// The part of the sandbox that seccomp enforces.
#pragma once

#include <optional>
#include <string>

#include "trust/sandbox.hpp"

namespace scoria::trust {

// Returns why the filter does not hold for every thread, if it does not. `is_alone`: the caller is the only one.
std::optional<std::string> restrict_calls(bool is_alone, const KernelFaults& faults);

}  // namespace scoria::trust
