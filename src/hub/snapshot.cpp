#include "hub/snapshot.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/mapped_file.hpp"
#include "base/text_file.hpp"
#include "formats/diagnosis.hpp"
#include "formats/folder_layout.hpp"
#include "hub/gguf_choice.hpp"

namespace scoria::hub {
namespace {

constexpr std::array kRequired{kConfigFile, kTokenizerFile};

// A download that lacked one of these would have another root than the publisher's folder.
std::vector<std::string> optional_files() {
  std::vector<std::string> names{"1_Pooling/config.json", std::string(kManifestFile)};
  for (const std::string_view name : kTextFiles) {
    if (name != kShardIndexFile && std::ranges::count(kRequired, name) == 0) names.emplace_back(name);
  }
  return names;
}

bool lists(const Snapshot& snapshot, std::string_view path) {
  return std::ranges::find(snapshot.paths, path) != snapshot.paths.end();
}

void require(const ModelName& name, const Snapshot& snapshot, std::string_view path) {
  if (!snapshot.obtain(std::string(path))) {
    fail(ErrorKind::not_found, "{} lacks {}. Use a repository that has it, or a GGUF of the model.", name.repository,
         in_quotes(path));
  }
}

std::set<std::string> shards_of(const ModelName& name, const std::filesystem::path& index_file) {
  const std::string origin = quoted_path(index_file);
  const Json index = parse_json(decode_model_text(read_undecoded_text_file(index_file), origin), origin);
  const auto map = index.find("weight_map");
  const auto is_shard = [](const Json& file) {
    return file.is_string() && is_contained_path(file.get_ref<const std::string&>());
  };
  if (map == index.end() || !map->is_object() || map->empty() || !std::all_of(map->begin(), map->end(), is_shard)) {
    fail(ErrorKind::bad_file, "{} of {} does not list files of that repository. Use another copy of the model.",
         kShardIndexFile, name.repository);
  }
  std::set<std::string> shards;
  for (const auto& file : *map) shards.insert(file.get<std::string>());
  return shards;
}

// Only the cache is asked when the hub is out of reach, and it cannot tell an optional file that the repository lacks
// from one not yet downloaded. So those come first: once the required ones are there, all are.
void gather_checkpoint(const ModelName& name, Parts parts, const Snapshot& snapshot) {
  if (parts == Parts::whole && !has_safetensors(snapshot.paths)) {
    fail(ErrorKind::not_found, "Found no {}, nor a GGUF file, in {}. Use a repository that has one of them.",
         kWeightsFile, name.repository);
  }
  for (const std::string& path : optional_files()) {
    if (lists(snapshot, path)) require(name, snapshot, path);
  }
  for (const std::string_view path : kRequired) require(name, snapshot, path);
  if (parts == Parts::vocabulary) return;
  if (lists(snapshot, kWeightsFile)) return require(name, snapshot, kWeightsFile);
  require(name, snapshot, kShardIndexFile);
  for (const std::string& shard : shards_of(name, snapshot.folder / kShardIndexFile)) require(name, snapshot, shard);
}

}  // namespace

bool has_safetensors(std::span<const std::string> paths) {
  return std::ranges::count(paths, kWeightsFile) > 0 || std::ranges::count(paths, kShardIndexFile) > 0;
}

std::filesystem::path gather_model(const ModelName& name, Parts parts, const Snapshot& snapshot) {
  if (name.quant.empty() && (has_safetensors(snapshot.paths) || std::ranges::none_of(snapshot.paths, is_gguf_model))) {
    gather_checkpoint(name, parts, snapshot);
    return snapshot.folder;
  }
  const std::vector<std::string> files = choose_gguf(name, snapshot.paths);
  if (const std::string manifest = gguf_manifest_name(files.front()); lists(snapshot, manifest)) {
    require(name, snapshot, manifest);
  }
  for (const std::string& file : files) require(name, snapshot, file);
  return snapshot.folder / files.front();
}

std::optional<std::filesystem::path> cached_model(const ModelName& name, Parts parts, const Cache& cache) {
  for (const std::string& commit : cache.commits()) {
    const auto obtain = [&](const std::string& path) { return cache.has(commit, path); };
    try {
      return gather_model(name, parts, {cache.snapshot(commit), cache.files(commit), obtain});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::not_found) throw;
    }
  }
  return std::nullopt;
}

std::vector<std::string> usual_names(const ModelName& name) {
  std::vector<std::string> names;
  if (name.quant.empty()) {
    names = std::vector<std::string>(kRequired.begin(), kRequired.end());
    std::ranges::move(optional_files(), std::back_inserter(names));
    names.insert(names.end(), {std::string(kWeightsFile), std::string(kShardIndexFile)});
  }
  if (!name.quant.empty() || ascii_lowercase(name.repository).find("gguf") != std::string::npos) {
    std::ranges::move(usual_gguf_names(name), std::back_inserter(names));
  }
  return names;
}

}  // namespace scoria::hub
