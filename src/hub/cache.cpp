#include "hub/cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/cache_path.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/system.hpp"
#include "hub/file.hpp"
#include "hub/names.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolderPrefix = "models--";
constexpr const char* kChoiceFile = "scoria.json";
constexpr int kChoiceVersion = 1;

// Others may be reading, so a file is made under such a name and then renamed.
fs::path temporary_beside(const fs::path& path) {
  return path.parent_path() / fmt::format(".scoria-{:016x}", random_seed());
}

void write_whole(const fs::path& path, std::string_view text) {
  WritableFile file(temporary_beside(path));
  file.write(0, text);
  file.publish_as(path);
}

std::string read_ref(const fs::path& path) {
  const std::string text = read_note(path);
  return text.substr(0, text.find_first_of(" \t\r\n"));
}

// All but folders, without following links. None if there is no such folder.
std::vector<fs::path> entries_below(const fs::path& folder) {
  std::vector<fs::path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(entry.symlink_status())) entries.push_back(entry.path());
  }
  return entries;
}

// Returns the bytes that are freed. What a link leads to stays.
std::uint64_t remove_entry(const fs::path& path) {
  const std::uint64_t size = fs::is_regular_file(fs::symlink_status(path)) ? fs::file_size(path) : 0;
  fs::remove(path);
  return size;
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
  std::string commit = read_ref(folder_ / "refs" / "main");
  if (!is_sha1(commit) || !fs::is_directory(snapshot(commit))) return std::nullopt;
  return commit;
}

std::vector<std::string> Cache::commits() const {
  const std::optional<std::string> main = main_commit();
  // A damaged ref still shows that the branch was fetched.
  if (!fs::exists(folder_ / "refs" / "main") || !fs::is_directory(folder_ / "snapshots")) return {};
  std::set<std::string> branches;
  for (const fs::path& ref : entries_below(folder_ / "refs")) branches.insert(read_ref(ref));
  if (main) branches.insert(*main);
  std::multimap<fs::file_time_type, std::string, std::greater<>> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "snapshots")) {
    const std::string commit = entry.path().filename().string();
    if (is_sha1(commit) && entry.is_directory() && !branches.contains(commit)) {
      others.emplace(entry.last_write_time(), commit);
    }
  }
  std::vector<std::string> commits;
  if (main) commits.push_back(*main);
  for (const auto& [time, commit] : others) commits.push_back(commit);
  return commits;
}

void Cache::set_main_commit(const std::string& commit) const {
  if (main_commit() == commit) return;  // a complete cache may be read-only
  write_whole(folder_ / "refs" / "main", commit);
}

// A file that cannot be read costs no more than the choice.
std::string Cache::chosen_label() const {
  Json choice = read_json_note(folder_ / kChoiceFile);
  const bool is_known = choice["version"] == kChoiceVersion && choice["label"].is_string();
  return is_known ? choice["label"].get<std::string>() : "";
}

void Cache::set_chosen_label(const std::string& label) const {
  if (label == chosen_label()) return;
  write_whole(folder_ / kChoiceFile, json_text({{"version", kChoiceVersion}, {"label", label}}));
}

std::vector<std::string> Cache::files(const std::string& commit) const {
  const fs::path folder = snapshot(commit);
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path().lexically_relative(folder).generic_string());
  }
  return paths;
}

std::vector<std::string> Cache::files() const {
  std::set<std::string> paths;
  for (const std::string& commit : commits()) std::ranges::move(files(commit), std::inserter(paths, paths.end()));
  return {paths.begin(), paths.end()};
}

bool Cache::has(const std::string& commit, const std::string& path) const {
  return fs::is_regular_file(snapshot(commit) / path);
}

void Cache::add(const std::string& commit, const std::string& path, const std::string& hash) const {
  const fs::path entry = snapshot(commit) / path;
  const fs::path temporary = temporary_beside(entry);
  fs::create_directories(entry.parent_path());
  clear_way_for(fs::file_type::regular, entry);
  std::error_code no_links;  // as on exFAT
  fs::create_symlink(blob(hash).lexically_relative(entry.parent_path()), temporary, no_links);
  fs::rename(no_links ? blob(hash) : temporary, entry);
}

std::uint64_t Cache::remove(std::span<const std::string> paths) const {
  refuse_during_download();
  const fs::path snapshots = folder_ / "snapshots";
  std::set<fs::path> blobs;
  std::uint64_t freed = 0;
  for (const fs::directory_entry& commit : fs::directory_iterator(snapshots)) {
    for (const std::string& path : paths) {
      const fs::path entry = commit.path() / path;
      if (fs::is_symlink(entry)) blobs.insert(fs::read_symlink(entry).filename());
      freed += remove_entry(entry);
    }
  }
  const std::vector<fs::path> kept = entries_below(snapshots);
  for (const fs::path& entry : kept) {
    if (fs::is_symlink(entry)) blobs.erase(fs::read_symlink(entry).filename());
  }
  for (const fs::path& hash : blobs) freed += remove_entry(blob(hash.string()));
  return freed + (kept.empty() && entries_below(folder_ / "blobs").empty() ? remove_all() : 0);
}

// The models go first, so that an interruption leaves none that passes as whole.
std::uint64_t Cache::remove_all() const {
  refuse_during_download();
  std::uint64_t freed = 0;
  for (const fs::path& folder : {folder_ / "refs", folder_ / "snapshots", folder_ / "blobs", folder_}) {
    if (folder != folder_ && fs::is_symlink(folder)) continue;  // what it leads to may be others' too
    for (const fs::path& entry : entries_below(folder)) freed += remove_entry(entry);
  }
  fs::remove_all(folder_);
  return freed;
}

void Cache::refuse_during_download() const {
  for (const fs::path& lock : entries_below(lock_file("").parent_path())) {
    if (!WritableFile(lock).is_locked()) continue;
    fail(ErrorKind::io, "Another program is downloading into {}. Stop that first.", quoted_path(folder_));
  }
}

}  // namespace scoria::hub
