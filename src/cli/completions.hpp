#pragma once

#include <memory>

#include "cli/command.hpp"

namespace scoria::cli {

std::unique_ptr<Command> make_completions_command();

}  // namespace scoria::cli
