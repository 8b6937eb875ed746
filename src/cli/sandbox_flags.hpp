// The flags of the server's sandbox, and the way into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/served_models.hpp"

namespace scoria::cli {

struct SandboxFlags {
  bool no_sandbox = false;
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  std::optional<std::string> memory_cap;

  Parameters parameters();

  // Throws if they are wrong, so that no download comes first.
  void check() const;

  // Says how it went. Downloads and the listening socket come before it; threads and Vulkan after.
  void enter(const ModelNeeds& needs) const;
};

}  // namespace scoria::cli
