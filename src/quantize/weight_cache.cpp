#include "quantize/weight_cache.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/cache_path.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json.hpp"
#include "base/replace_file.hpp"
#include "base/system.hpp"
#include "base/text_file.hpp"
#include "quantize/partial_file.hpp"
#include "trust/encoder.hpp"
#include "trust/hex.hpp"

namespace scoria::quantize {
namespace {

namespace fs = std::filesystem;

constexpr int kVersion = 1;
constexpr std::string_view kNoteFile = "entry.json";
constexpr int kEntriesPerSource = 3;
constexpr std::size_t kNameBytes = 12;

// Nothing if the system will not say.
std::optional<std::string> state_of(const std::string& path) {
  std::error_code error;
  std::string stamp = change_stamp(path, error);
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) return "gone";
  return error ? std::nullopt : std::optional(std::move(stamp));
}

std::string whole_path(const fs::path& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), error);
  return (error ? fs::absolute(path) : resolved).string();
}

// A path need not be UTF-8, as a string of JSON must.
Json path_to_json(const std::string& path) {
  return Json::parse(json_text(path)) == path ? Json(path) : Json(std::vector<std::uint8_t>(path.begin(), path.end()));
}

std::string path_from_json(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<std::uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

CacheEntry read_entry(const fs::path& folder) {
  try {
    const Json note = parse_json(read_text_file(folder / kNoteFile), kNoteFile);
    const auto root = trust::array_from_hex<trust::Digest>(note.at("root").get<std::string>());
    if (note.at("version") != kVersion || !root) return {folder};
    SourceStamp source{.path = path_from_json(note.at("source")), .others = note.at("other_files")};
    for (const Json& file : note.at("weight_files")) {
      source.weight_files.push_back({path_from_json(file.at("path")), file.at("state")});
    }
    const auto tensors_root = trust::array_from_hex<trust::Digest>(note.value("tensors_root", ""));
    return {folder, std::move(source), *root, note.at("name"), note.at("summary"), note.at("recipe"), tensors_root};
  } catch (const Error&) {
    return {folder};
  } catch (const Json::exception&) {
    return {folder};
  }
}

std::vector<fs::directory_entry> children_of(const fs::path& folder) {
  std::vector<fs::directory_entry> children;
  std::error_code error;
  for (fs::directory_iterator child(folder, error); !error && child != fs::directory_iterator();
       child.increment(error)) {
    children.push_back(*child);
  }
  return children;
}

fs::file_time_type last_change(const fs::path& folder) {
  std::error_code ignored;
  return fs::last_write_time(folder, ignored);
}

}  // namespace

SourceStamp SourceStamp::of(const ModelFiles& files) {
  std::set<const MappedFile*> mapped;
  std::set<std::string> paths;
  if (files.gguf() != nullptr) paths.insert(whole_path(files.path()));  // the first part may hold no tensor
  for (const StoredTensor& tensor : files.read_tensors()) {
    if (mapped.insert(tensor.file.get()).second) paths.insert(whole_path(tensor.file->path()));
  }
  trust::Encoder others;
  for (const FileContent& content : files.contents()) {
    const auto is_it = [&](const MappedFile* file) { return file->bytes().data() == content.bytes.data(); };
    others.add_text(content.name);
    others.add_number(content.bytes.size());
    if (std::ranges::none_of(mapped, is_it)) others.add_bytes(trust::Blake3()(content.bytes));
  }
  SourceStamp stamp{.path = whole_path(files.path()), .others = trust::to_hex(trust::Blake3()(others.bytes))};
  for (const std::string& path : paths) stamp.weight_files.push_back({path, state_of(path).value_or("")});
  return stamp;
}

bool SourceStamp::is_outdated() const {
  return std::ranges::any_of(weight_files,
                             [](const File& file) { return state_of(file.path).value_or(file.state) != file.state; });
}

CacheEntry CacheEntry::of(const SourceStamp& source, const trust::Digest& root, const Recipe& recipe) {
  const std::string text = recipe.text();
  const trust::Digest key = trust::Blake3::keyed(root)(text);
  const fs::path folder = weight_cache_folder() / trust::to_hex(std::span(key).first(kNameBytes));
  return {folder, source, root, recipe.name, recipe.summary(), text};
}

bool CacheEntry::is_complete() const {
  std::error_code ignored;
  return fs::is_regular_file(tensors_path(), ignored);
}

std::uint64_t CacheEntry::bytes() const {
  std::uint64_t total = 0;
  for (const fs::directory_entry& file : children_of(folder)) {
    std::error_code error;
    if (const std::uintmax_t size = file.file_size(error); !error) total += size;
  }
  return total;
}

void CacheEntry::make_folder() const {
  clear_way_for(fs::file_type::directory, folder);
  for (const fs::path& file : {folder / kNoteFile, tensors_path(), PartialFile::path_for(tensors_path())}) {
    clear_way_for(fs::file_type::regular, file);
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    fail(ErrorKind::io, "Quantized weights cannot be stored in {}: {}. {}", quoted_path(weight_cache_folder()),
         error.message(), kCacheRemedy);
  }
}

void CacheEntry::announce() const {
  Json files = Json::array();
  for (const auto& [path, state] : source.weight_files)
    files.push_back({{"path", path_to_json(path)}, {"state", state}});
  Json note{{"version", kVersion},         {"source", path_to_json(source.path)},
            {"weight_files", files},       {"other_files", source.others},
            {"root", trust::to_hex(root)}, {"name", recipe_name},
            {"summary", recipe_summary},   {"recipe", recipe_text}};
  if (tensors_root) note["tensors_root"] = trust::to_hex(*tensors_root);
  if (!replace_file(folder / kNoteFile, {json_text(note), "\n"})) {
    fail(ErrorKind::io, "{} cannot be written. Make room on its disk. Or: {}", quoted_path(folder / kNoteFile),
         kCacheRemedy);
  }
}

bool CacheEntry::remove() const {
  if (PartialFile::is_in_use(tensors_path())) return false;
  std::error_code error;
  fs::remove_all(folder, error);
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorKind::io, "{} cannot be removed: {}. Check its permissions.", quoted_path(folder), error.message());
  }
  return true;
}

fs::path weight_cache_folder() {
  return cache_folder() / "weights";
}

std::vector<CacheEntry> cache_entries() {
  std::vector<std::pair<fs::file_time_type, fs::path>> folders;
  for (const fs::directory_entry& child : children_of(weight_cache_folder())) {
    const auto name = trust::from_hex(child.path().filename().string());
    if (name && name->size() == kNameBytes) folders.emplace_back(last_change(child.path()), child.path());
  }
  std::ranges::sort(folders, std::greater());
  std::vector<CacheEntry> entries;
  entries.reserve(folders.size());
  for (const auto& [time, folder] : folders) entries.push_back(read_entry(folder));
  return entries;
}

void tidy_cache(const CacheEntry& kept) {
  // Another process may be about to write the note, or a later version may have written it.
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::weeks(4);
  int siblings = 1;
  for (const CacheEntry& entry : cache_entries()) {
    if (entry.folder == kept.folder) continue;
    const bool has_old_settings =
        entry.source.path == kept.source.path && entry.source.weight_files == kept.source.weight_files;
    const bool is_surplus =
        entry.root == kept.root ? ++siblings > kEntriesPerSource : has_old_settings || entry.source.is_outdated();
    if (!is_surplus && !(entry.source.path.empty() && last_change(entry.folder) < long_ago)) continue;
    try {
      entry.remove();
    } catch (const Error&) {
      continue;  // it is another user's
    }
  }
}

}  // namespace scoria::quantize
