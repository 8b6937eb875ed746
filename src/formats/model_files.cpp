#include "formats/model_files.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <system_error>

#include "base/ascii.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text_file.hpp"
#include "formats/diagnosis.hpp"
#include "formats/gguf_split.hpp"
#include "formats/safetensors.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr std::string_view kConfig = "config.json";
constexpr std::string_view kWeights = "model.safetensors";
constexpr std::string_view kShardIndex = "model.safetensors.index.json";
// A folder with one of these is a model, and each may stand for its folder.
constexpr auto kLandmarks = std::to_array<std::string_view>({kConfig, kShardIndex, "tokenizer.json"});

// A dangling link counts, so that reading it says what is wrong, where skipping it would hide a broken download.
bool is_present(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type() != fs::file_type::not_found;
}

bool has_extension(const fs::path& path, std::string_view extension) {
  return ascii_lowercase(path.extension().string()) == extension;
}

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

[[noreturn]] void fail_without_config(const fs::path& folder) {
  fail_incomplete(folder, kConfig, "Give a GGUF file, or a folder as transformers saves it.");
}

Paths listed_shards(const fs::path& folder, const JsonFields& index) {
  const auto weight_map = index.object("weight_map");
  if (!weight_map) index.reject("weight_map", "an object");
  std::set<fs::path> shards;
  for (const auto& [tensor, shard] : weight_map->json().items()) {
    if (!shard.is_string() || shard.get_ref<const std::string&>().find('/') != std::string::npos) {
      weight_map->reject(tensor, "the name of a file in the same folder");
    }
    shards.insert(folder / shard.get_ref<const std::string&>());
  }
  return {shards.begin(), shards.end()};
}

// In transformers' order of preference. A file that the user named is never passed over for another.
Paths find_weights(const ModelFiles& files, const fs::path& named) {
  const fs::path& folder = files.path();
  if (named.empty() && is_present(folder / kWeights)) return {folder / kWeights};
  if (const auto index = files.read_json(kShardIndex)) {
    Paths shards = listed_shards(folder, *index);
    if (named.empty() || std::ranges::count(shards, named) != 0) return shards;
  }
  if (!named.empty()) return {named};

  Paths found = files_with_extension(folder, ".safetensors");
  if (found.size() > 1) fail_incomplete(folder, kShardIndex, "Download it, or give the one file that holds the model.");
  if (found.empty()) {
    const bool pickled = !files_with_extension(folder, ".bin").empty() || !files_with_extension(folder, ".pth").empty();
    fail_incomplete(folder, ".safetensors file",
                    pickled ? "scoria does not read PyTorch's pickles: convert them to safetensors or GGUF."
                            : "Download the model's weights into it.");
  }
  return found;
}

bool stands_for_folder(const fs::path& file) {
  if (MappedFile(file).text().starts_with("GGUF")) return false;
  return has_extension(file, ".safetensors") || std::ranges::count(kLandmarks, file.filename().string()) != 0;
}

}  // namespace

ModelFiles::ModelFiles(const fs::path& path) : path_(path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    if (!stands_for_folder(path)) {
      gguf_ = std::make_shared<const GgufFile>(read_first_gguf_part(path));
      path_ = gguf_->file->path();
      return;
    }
    path_ = path.has_parent_path() ? path.parent_path() : ".";
    if (has_extension(path, ".safetensors")) {
      named_weights_ = path_ / path.filename();
      read_safetensors(path);  // a fault in the very file that was named comes before any other
    }
  }
  const auto in_folder = [&](std::string_view name) { return is_present(path_ / name); };
  if (named_weights_.empty() && std::ranges::none_of(kLandmarks, in_folder) && !in_folder(kWeights)) {
    fail_without_config(path_);
  }
}

const GgufMetadata* ModelFiles::gguf() const {
  return gguf_ ? &gguf_->metadata : nullptr;
}

std::optional<std::string> ModelFiles::read_text(std::string_view name) const {
  const fs::path file = path_ / name;
  if (gguf_ || !is_present(file)) return std::nullopt;
  std::string text = read_text_file(file);
  refuse_placeholder(text, quoted_path(file));
  return text;
}

std::optional<JsonFields> ModelFiles::read_json(std::string_view name) const {
  const auto text = read_text(name);
  if (!text) return std::nullopt;
  const std::string file = quoted_path(path_ / name);
  return JsonFields(parse_json(quote_non_finite_numbers(*text), file), file);
}

JsonFields ModelFiles::read_config() const {
  auto config = read_json(kConfig);
  if (!config) fail_without_config(path_);
  return *std::move(config);
}

std::vector<StoredTensor> ModelFiles::read_tensors() const {
  if (gguf_) return read_gguf_tensors(*gguf_);
  std::vector<StoredTensor> tensors;
  for (const fs::path& shard : find_weights(*this, named_weights_)) {
    if (!is_present(shard)) {
      fail(ErrorKind::not_found, "{} is missing, though {} lists it. Download it.", quoted_path(shard), kShardIndex);
    }
    std::ranges::move(read_safetensors(shard), std::back_inserter(tensors));
  }
  check_distinct(tensors);
  return tensors;
}

}  // namespace scoria
