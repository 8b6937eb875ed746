// The part of the sandbox that Landlock enforces.
#pragma once

#include <optional>
#include <string>

#include "trust/sandbox.hpp"

namespace scoria::trust {

// Returns why the limits do not hold for every thread, if they do not. `is_alone`: the caller is the only one.
std::optional<std::string> restrict_files(const SandboxPolicy& policy, bool is_alone, const KernelFaults& faults);

}  // namespace scoria::trust
