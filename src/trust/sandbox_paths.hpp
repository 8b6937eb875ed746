// Which paths the parts of a server need.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "trust/sandbox.hpp"

namespace scoria::trust {

// scoria's own folders, which it makes, and what the C library reads. It sets HOME if that is unset, since the database
// of users will be out of reach.
SandboxPolicy basic_policy();

// `model` is as ModelFiles takes it. Its parts and its manifest are allowed too, but not its neighbours.
void allow_model(SandboxPolicy& policy, const std::filesystem::path& model);

// What Vulkan's loader and drivers need. It points their caches and temporary files into scoria's cache folder.
// `list_devices` loads the drivers, in a child process: that shows which libraries they take, and lets NVIDIA's make
// its device files, for which it runs a program. Returns that list, or warns if the child fails. No other thread may
// run.
std::vector<std::string> allow_drivers(SandboxPolicy& policy,
                                       const std::function<std::vector<std::string>()>& list_devices);

}  // namespace scoria::trust
