// Looking into folders for what a policy should allow. What cannot be looked at counts as absent.
#pragma once

#include <filesystem>

#include "trust/sandbox.hpp"

namespace scoria::trust {

using Paths = SandboxPolicy::Paths;

void append(Paths& paths, const Paths& more);

// Without the hidden ones. None if it is no folder.
Paths entries_of(const std::filesystem::path& folder);

bool is_file(const std::filesystem::path& path);

std::filesystem::path home();
bool holds_home(const std::filesystem::path& path);

// With the files that links on its first two levels lead to. A guess at what is needed never opens the user's home.
void allow_with_links(SandboxPolicy& policy, const std::filesystem::path& path);

}  // namespace scoria::trust
