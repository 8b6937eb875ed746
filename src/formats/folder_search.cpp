#include "formats/folder_search.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <system_error>

#include "base/ascii.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/operating_system.hpp"
#include "formats/file_limits.hpp"
#include "formats/folder_layout.hpp"
#include "formats/safetensors.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Sorted. Hidden files are left out: macOS puts a "._NAME" beside each file that it copies to another file system.
Paths files_with_extension(const fs::path& folder, std::string_view extension) {
  Paths paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (has_extension(path, extension) && !path.filename().string().starts_with('.')) paths.push_back(path);
  }
  if (error) fail(ErrorKind::io, "{} cannot be listed: {}.", quoted_path(folder), error.message());
  std::ranges::sort(paths);
  return paths;
}

[[noreturn]] void fail_incomplete(const fs::path& folder, std::string_view missing, std::string_view remedy) {
  if (const Paths ggufs = files_with_extension(folder, ".gguf"); !ggufs.empty()) {
    fail(ErrorKind::not_found, "{} has no {}. For a GGUF model, give the file itself: {}.", quoted_path(folder),
         missing, quoted_path(ggufs.front()));
  }
  fail(ErrorKind::not_found, "{} has no {}. {}", quoted_path(folder), missing, remedy);
}

Paths listed_shards(const fs::path& folder, const JsonFields& index) {
  const auto weight_map = index.object("weight_map");
  if (!weight_map || weight_map->json().empty()) index.reject("weight_map", "an object that lists the tensors");
  std::set<std::string_view> names;
  for (const auto& [tensor, shard] : weight_map->json().items()) {
    const auto* name = shard.get_ptr<const std::string*>();
    if (name == nullptr || name->find('/') != std::string::npos || is_path_on_windows(*name)) {
      weight_map->reject(tensor, "the name of a file in the same folder");
    }
    names.insert(*name);
    check_limit(index.origin(), names.size(), kMaxWeightFiles, "or more shards");
  }
  Paths shards;
  for (const std::string_view name : names) shards.push_back(folder / name);
  return shards;
}

// In transformers' order of preference. A file that the user named is never passed over for another.
Paths find_weights(const ModelFiles& files, const fs::path& named) {
  const fs::path& folder = files.path();
  if (named.empty() && is_present(folder / kWeightsFile)) return {folder / kWeightsFile};
  if (const auto index = files.read_json(kShardIndexFile)) {
    Paths shards = listed_shards(folder, *index);
    if (named.empty() || std::ranges::count(shards, named) != 0) return shards;
  }
  if (!named.empty()) return {named};

  Paths found = files_with_extension(folder, ".safetensors");
  if (found.size() > 1)
    fail_incomplete(folder, kShardIndexFile, "Download it, or give the one file that holds the model.");
  if (found.empty()) {
    const bool pickled = std::ranges::any_of(std::array{".bin", ".pt", ".pth", ".ckpt"}, [&](const char* extension) {
      return !files_with_extension(folder, extension).empty();
    });
    fail_incomplete(folder, ".safetensors file",
                    pickled ? "scoria does not read PyTorch's pickles: convert them to safetensors or GGUF."
                            : "Download the model's weights into it.");
  }
  return found;
}

}  // namespace

bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
}

bool has_extension(const fs::path& path, std::string_view extension) {
  return ascii_lowercase(path.extension().string()) == extension;
}

bool is_path_on_windows(std::string_view name) {
  return kIsWindows && name.find_first_of(":\\") != std::string_view::npos;
}

void fail_without_config(const fs::path& folder) {
  fail_incomplete(folder, kConfigFile, "Give a GGUF file, or a folder as transformers saves it.");
}

WeightFiles read_folder_weights(const ModelFiles& files, const fs::path& named) {
  WeightFiles weights;
  const auto check_count = [&](std::size_t tensors) {
    check_limit(files.origin(), tensors, kMaxTensors, "or more tensors");
  };
  std::size_t counted = 0;
  for (const fs::path& shard : find_weights(files, named)) {
    if (!is_present(shard)) {
      fail(ErrorKind::not_found, "{} is missing, though {} lists it. Download it.", quoted_path(shard),
           kShardIndexFile);
    }
    weights.files.push_back(std::make_shared<const MappedFile>(shard));
    counted += count_safetensors(*weights.files.back());
    check_count(counted);
  }
  for (const auto& file : weights.files) {
    std::ranges::move(read_safetensors(file), std::back_inserter(weights.tensors));
    check_count(weights.tensors.size());
  }
  check_distinct(weights.tensors);
  return weights;
}

}  // namespace scoria
