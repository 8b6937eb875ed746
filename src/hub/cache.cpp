#include "hub/cache.hpp"

#include <fmt/format.h>

#include "base/system.hpp"
#include "hub/file.hpp"
#include "hub/names.hpp"
#include "hub/settings.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolderPrefix = "models--";

// Others may be reading, so a file is made under such a name and then renamed.
fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".scoria-{:016x}", random_seed());
}

}  // namespace

Cache::Cache(const fs::path& root, std::string repository)
    : folder_(fs::absolute(root) / (kFolderPrefix + repository.replace(repository.find('/'), 1, "--"))) {}

std::optional<std::string> Cache::repository_of(const fs::path& folder) {
  std::string name = folder.filename().string();
  if (!name.starts_with(kFolderPrefix)) return std::nullopt;
  name.erase(0, std::string_view(kFolderPrefix).size());
  const std::size_t slash = name.find("--");
  if (slash == std::string::npos || !parse_model_name(name.replace(slash, 2, "/"))) return std::nullopt;
  return name;
}

fs::path Cache::blob(const std::string& hash) const {
  return folder_ / "blobs" / hash;
}

fs::path Cache::lock_file(const std::string& hash) const {
  return folder_.parent_path() / ".locks" / folder_.filename() / (hash + ".lock");
}

fs::path Cache::snapshot(const std::string& commit) const {
  return folder_ / "snapshots" / commit;
}

std::optional<std::string> Cache::main_commit() const {
  std::string commit = first_word(folder_ / "refs" / "main");
  if (!is_sha1(commit) || !fs::is_directory(snapshot(commit))) return std::nullopt;
  return commit;
}

void Cache::set_main_commit(const std::string& commit) const {
  if (main_commit() == commit) return;  // a complete cache may be read-only
  const fs::path ref = folder_ / "refs" / "main";
  WritableFile file(temporary_beside(ref));
  file.write(0, commit);
  file.publish_as(ref);
}

std::vector<std::string> Cache::files(const std::string& commit) const {
  const fs::path folder = snapshot(commit);
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path().lexically_relative(folder).generic_string());
  }
  return paths;
}

bool Cache::has(const std::string& commit, const std::string& path) const {
  return fs::is_regular_file(snapshot(commit) / path);
}

void Cache::add(const std::string& commit, const std::string& path, const std::string& hash) const {
  const fs::path entry = snapshot(commit) / path;
  const fs::path temporary = temporary_beside(entry);
  fs::create_directories(entry.parent_path());
  std::error_code no_links;  // as on exFAT
  fs::create_symlink(blob(hash).lexically_relative(entry.parent_path()), temporary, no_links);
  fs::rename(no_links ? blob(hash) : temporary, entry);
}

}  // namespace scoria::hub
