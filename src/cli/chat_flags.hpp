// The flags that say how a conversation becomes a prompt.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"

namespace scoria::cli {

struct ChatFlags {
  std::optional<bool> think;
  std::optional<std::string> template_file;

  Parameters parameters();

  // The text of `template_file`.
  std::optional<std::string> read_template() const;

  // Says so if --think or --no-think was given in vain.
  void warn_unless_heeded(bool has_think_switch) const;
};

}  // namespace scoria::cli
