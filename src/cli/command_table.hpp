#pragma once

#include <vector>

#include "cli/command_line.hpp"

namespace scoria::cli {

// In the order of `scoria --help`.
std::vector<NamedCommand> all_commands();

}  // namespace scoria::cli
