#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace scoria::cli {

struct NamedCommand {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
  std::vector<std::string> examples;  // lines for a shell
};

// Returns the chosen command with its parameters filled in, or null after printing the help or the version.
// Wrong usage throws ErrorKind::invalid_argument.
Command* parse_command_line(int argc, char** argv, std::span<const NamedCommand> commands, const std::string& version);

// Fills in the parameters from words that come from a file. Errors begin with `origin`.
void parse_flags(const Parameters& parameters, std::vector<std::string> words, const std::string& origin);

}  // namespace scoria::cli
