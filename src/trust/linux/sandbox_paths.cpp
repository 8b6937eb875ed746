// The paths that every server needs, and those of its models.
#include "trust/sandbox_paths.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/ascii.hpp"
#include "base/system.hpp"
#include "formats/folder_layout.hpp"
#include "trust/audit_log.hpp"
#include "trust/linux/sandbox_folders.hpp"
#include "trust/publishers.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;

// "a.gguf" for "a-00002-of-00003.gguf".
std::string without_part_number(std::string name) {
  constexpr std::string_view kShape = "-00000-of-00000";
  const auto fits = [](char sign, char shape) { return shape == '0' ? sign >= '0' && sign <= '9' : sign == shape; };
  const auto found = std::ranges::find_end(name, kShape, fits);
  name.erase(found.begin(), found.end());
  return name;
}

// The other parts of a split file, and manifests.
void allow_siblings(SandboxPolicy& policy, const fs::path& model) {
  const std::string name = without_part_number(model.filename().string());
  for (const fs::path& sibling : entries_of(model.parent_path())) {
    const std::string other = without_part_number(sibling.filename().string());
    if (is_file(sibling) && (other == name || other == gguf_manifest_name(name))) policy.readable.push_back(sibling);
  }
}

bool is_safetensors(const fs::path& file) {
  return is_file(file) && ascii_lowercase(file.extension().string()) == ".safetensors";
}

// For a checkpoint whose folder may hold much else.
void allow_loose_checkpoint(SandboxPolicy& policy, const fs::path& folder) {
  policy.listable.push_back(folder);
  Paths files{folder / kManifestFile};
  for (const std::string_view name : kTextFiles) files.push_back(folder / name);
  for (const fs::path& entry : entries_of(folder)) {
    if (is_safetensors(entry)) files.push_back(entry);
    if (entry.filename().string().ends_with("Pooling")) files.push_back(entry / kConfigFile);
  }
  std::ranges::copy_if(files, back_inserter(policy.readable), is_file);
}

}  // namespace

SandboxPolicy basic_policy() {
  if (const passwd* user = environment_variable("HOME") ? nullptr : getpwuid(getuid())) setenv("HOME", user->pw_dir, 1);
  SandboxPolicy policy{.readable = {"/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system",
                                    "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu",
                                    "/dev/urandom", "/dev/random", "/etc/localtime", "/usr/share/zoneinfo"},
                       .writable = {"/dev/null", "/dev/zero"}};
  for (const fs::path& folder : {state_folder(), cache_folder()}) {
    std::error_code ignored;  // whoever needs the folder says what is wrong with it
    fs::create_directories(folder, ignored);
    policy.writable.push_back(folder);
  }
  // These may be links out of the state folder.
  append(policy.readable, {DeviceKey::default_file(), TrustedPublishers::default_file()});
  if (is_file(default_audit_log())) policy.writable.push_back(default_audit_log());
  return policy;
}

void allow_model(SandboxPolicy& policy, const fs::path& model) {
  const fs::path path = fs::absolute(model);
  if (is_file(path)) {
    policy.readable.push_back(path);
    allow_siblings(policy, path);
    if (is_safetensors(path) || std::ranges::count(kTextFiles, path.filename().string()) > 0)
      allow_loose_checkpoint(policy, path.parent_path());
  } else if (holds_home(path)) {
    allow_loose_checkpoint(policy, path);
  } else {
    allow_with_links(policy, path);
  }
}

}  // namespace scoria::trust
