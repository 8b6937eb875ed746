#include "trust/linux/sandbox_folders.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace scoria::trust {

namespace fs = std::filesystem;

void append(Paths& paths, const Paths& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

Paths entries_of(const fs::path& folder) {
  Paths entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  return entries;
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path home() {
  return environment_variable("HOME").value_or("/");
}

bool holds_home(const fs::path& path) {
  std::error_code ignored;
  const fs::path real = fs::canonical(path, ignored);
  const fs::path real_home = fs::weakly_canonical(home(), ignored);
  return !real.empty() && std::ranges::mismatch(real, real_home).in1 == real.end();
}

void allow_with_links(SandboxPolicy& policy, const fs::path& path) {
  if (holds_home(path)) return;
  policy.readable.push_back(path);
  for (const fs::path& entry : entries_of(path)) {
    if (is_file(entry)) policy.readable.push_back(entry);
    if (const Paths below = entries_of(entry); !below.empty() && !holds_home(entry)) {
      std::ranges::copy_if(below, back_inserter(policy.readable), is_file);
    }
  }
}

}  // namespace scoria::trust
