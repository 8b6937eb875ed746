#pragma once

#include <memory>
#include <span>
#include <string>

#include "cli/command.hpp"

namespace scoria::cli {

struct NamedCommand {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

// Returns the chosen command with its parameters filled in, or null after printing the help or the version.
// Wrong usage throws ErrorKind::invalid_argument.
Command* parse_command_line(int argc, char** argv, std::span<const NamedCommand> commands, const std::string& version);

}  // namespace scoria::cli
