// A Job Object limits no files, so there are none to allow.
#include "trust/sandbox_paths.hpp"

namespace scoria::trust {

SandboxPolicy basic_policy() {
  return {};
}

void allow_model(SandboxPolicy& /*policy*/, const std::filesystem::path& /*model*/) {}

// The drivers start here, while they may still run programs and reach the desktop.
std::vector<std::string> allow_drivers(SandboxPolicy& /*policy*/,
                                       const std::function<std::vector<std::string>()>& list_devices) {
  return list_devices();
}

}  // namespace scoria::trust
