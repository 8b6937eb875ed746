// A command states its arguments and flags as data, so that only command_line.cpp compiles the parser.
#pragma once

#include <cstdint>
#include <optional>
#include <scoria/error.hpp>
#include <string>
#include <variant>
#include <vector>

namespace scoria::cli {

// {"--json", &json_, "Print JSON"}, or {"MODEL", &model_, "..."} for a positional argument, which is required unless
// its target is optional. A target that is not optional holds the default. An optional bool is a pair of
// flags: --name and --no-name. A vector's flag may be repeated.
struct Parameter {
  using Target =
      std::variant<bool*, int*, std::string*, std::optional<bool>*, std::optional<int>*, std::optional<float>*,
                   std::optional<std::uint64_t>*, std::optional<std::string>*, std::vector<std::string>*>;

  std::string name;
  Target target;
  std::string help;
  std::vector<std::string> choices;  // of a string, matched in any letter case; empty allows all
  std::optional<int> minimum;        // of an int
};

using Parameters = std::vector<Parameter>;

inline Parameters operator+(Parameters first, const Parameters& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// For flags that cannot be right together.
inline void refuse_if(bool is_wrong, const std::string& message) {
  if (is_wrong) throw Error(ErrorKind::invalid_argument, message);
}

class Command {
 public:
  virtual ~Command() = default;

  // They point into the command, and are filled in before run().
  virtual Parameters parameters() = 0;

  // Prints results to stdout and throws on failure: ErrorKind::invalid_argument exits with 2, all else with 1.
  virtual void run() = 0;
};

}  // namespace scoria::cli
