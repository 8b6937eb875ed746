#include "formats/model_files.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <system_error>

#include "base/ascii.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/operating_system.hpp"
#include "base/text_file.hpp"
#include "formats/diagnosis.hpp"
#include "formats/folder_layout.hpp"
#include "formats/gguf_split.hpp"
#include "formats/safetensors.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// A model names some of its own files, and such a name could lead out of its folder.
bool is_path_on_windows(std::string_view name) {
  return kIsWindows && name.find_first_of(":\\") != std::string_view::npos;
}

constexpr std::string_view kWeights = "model.safetensors";
// A folder with one of these is a model, and each may stand for its folder.
constexpr auto kLandmarks = std::to_array<std::string_view>({kConfigFile, kShardIndexFile, kTokenizerFile});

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
  fail_incomplete(folder, kConfigFile, "Give a GGUF file, or a folder as transformers saves it.");
}

Paths listed_shards(const fs::path& folder, const JsonFields& index) {
  const auto weight_map = index.object("weight_map");
  if (!weight_map || weight_map->json().empty()) index.reject("weight_map", "an object that lists the tensors");
  std::set<fs::path> shards;
  for (const auto& [tensor, shard] : weight_map->json().items()) {
    if (!shard.is_string() || shard.get_ref<const std::string&>().find('/') != std::string::npos ||
        is_path_on_windows(shard.get_ref<const std::string&>())) {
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
  if (const auto index = files.read_json(kShardIndexFile)) {
    Paths shards = listed_shards(folder, *index);
    if (named.empty() || std::ranges::count(shards, named) != 0) return shards;
  }
  if (!named.empty()) return {named};

  Paths found = files_with_extension(folder, ".safetensors");
  if (found.size() > 1)
    fail_incomplete(folder, kShardIndexFile, "Download it, or give the one file that holds the model.");
  if (found.empty()) {
    const bool pickled = !files_with_extension(folder, ".bin").empty() || !files_with_extension(folder, ".pth").empty();
    fail_incomplete(folder, ".safetensors file",
                    pickled ? "scoria does not read PyTorch's pickles: convert them to safetensors or GGUF."
                            : "Download the model's weights into it.");
  }
  return found;
}

WeightFiles read_shards(const Paths& shards) {
  WeightFiles weights;
  for (const fs::path& shard : shards) {
    if (!is_present(shard)) {
      fail(ErrorKind::not_found, "{} is missing, though {} lists it. Download it.", quoted_path(shard),
           kShardIndexFile);
    }
    weights.files.push_back(std::make_shared<const MappedFile>(shard));
    std::ranges::move(read_safetensors(weights.files.back()), std::back_inserter(weights.tensors));
  }
  check_distinct(weights.tensors);
  return weights;
}

bool stands_for_folder(const fs::path& file) {
  if (MappedFile(file).text().starts_with("GGUF")) return false;
  return has_extension(file, ".safetensors") || std::ranges::count(kLandmarks, file.filename().string()) != 0;
}

}  // namespace

// An entry never changes once it is there.
struct ModelFiles::Opened {
  std::mutex texts_mutex;
  std::map<std::string, std::optional<std::string>, std::less<>> texts;  // copies, since editors write in place
  std::mutex weights_mutex;                                              // taken before the other
  std::optional<WeightFiles> weights;
};

ModelFiles::ModelFiles(const fs::path& path) : path_(path), opened_(std::make_shared<Opened>()) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) {
    if (!stands_for_folder(path)) {
      gguf_ = std::make_shared<const GgufFile>(read_first_gguf_part(path));
      path_ = gguf_->file->path();
      return;
    }
    path_ = path.has_parent_path() ? path.parent_path() : ".";
    if (has_extension(path, ".safetensors")) {
      named_weights_ = path_ / path.filename();
      // A fault in the very file that was named comes before any other.
      read_safetensors(std::make_shared<const MappedFile>(path));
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
  if (gguf_) return std::optional<std::string>(gguf_->metadata.string(carried_file_key(name)));
  const std::string file = quoted_path(path_ / name);
  if (std::ranges::count(kTextFiles, name) == 0 && std::ranges::count(pooling_configs(), name) == 0) {
    throw std::logic_error(fmt::format("{} is read, but is no part of the model's identity.", file));
  }
  const std::string* bytes = text_bytes(name);
  if (bytes == nullptr) return std::nullopt;
  std::string text = decode_text(*bytes, file);
  refuse_placeholder(text, file);
  return text;
}

std::optional<JsonFields> ModelFiles::read_json(std::string_view name) const {
  const auto text = read_text(name);
  if (!text) return std::nullopt;
  const std::string file = quoted_path(path_ / name);
  return JsonFields(parse_json(quote_non_finite_numbers(*text), file), file);
}

JsonFields ModelFiles::read_config() const {
  auto config = read_json(kConfigFile);
  if (!config) fail_without_config(path_);
  return *std::move(config);
}

std::vector<StoredTensor> ModelFiles::read_tensors() const {
  return weights().tensors;
}

std::vector<FileContent> ModelFiles::contents() const {
  std::vector<FileContent> contents;
  for (const auto& file : weights().files) {
    contents.push_back({gguf_ ? "" : file->path().filename().string(), file->bytes()});
  }
  if (gguf_) return contents;

  std::set<std::string> names(kTextFiles.begin(), kTextFiles.end());
  // Beside the whole weights an index decides nothing, and a download leaves it out.
  if (contents.size() == 1 && contents.front().name == kWeights) names.erase(std::string(kShardIndexFile));
  for (std::string& name : pooling_configs()) names.insert(std::move(name));
  for (const std::string& name : names) {
    if (const std::string* bytes = text_bytes(name)) contents.push_back({name, std::as_bytes(std::span(*bytes))});
  }
  std::ranges::stable_sort(contents, {}, &FileContent::name);
  return contents;
}

ModelFiles ModelFiles::with_weights(WeightsByName weights) const {
  ModelFiles files = *this;
  files.given_weights_ = std::make_shared<const WeightsByName>(std::move(weights));
  return files;
}

// What is wrong with the list of modules is for its reader to say: a chat model runs without it.
std::vector<std::string> ModelFiles::pooling_configs() const {
  const std::string* bytes = text_bytes(kModulesFile);
  if (bytes == nullptr) return {};
  const std::string origin = quoted_path(path_ / kModulesFile);
  Json modules;
  try {
    modules = parse_json(decode_text(*bytes, origin), origin);
  } catch (const Error&) {
    return {};
  }
  if (!modules.is_array()) return {};
  std::vector<std::string> names;
  for (const Json& module : modules) {
    const auto text = [&](const char* key) {
      return module.contains(key) && module[key].is_string() ? module[key].get<std::string>() : "";
    };
    std::optional<std::string> name = pooling_config_name(text("path"));
    if (name && text("type").ends_with(".Pooling")) names.push_back(*std::move(name));
  }
  return names;
}

const std::string* ModelFiles::text_bytes(std::string_view name) const {
  if (is_path_on_windows(name)) return nullptr;
  const std::scoped_lock lock(opened_->texts_mutex);
  auto entry = opened_->texts.find(name);
  if (entry == opened_->texts.end()) {
    const fs::path file = path_ / name;
    auto bytes = is_present(file) ? std::optional(read_undecoded_text_file(file)) : std::nullopt;
    entry = opened_->texts.emplace(name, std::move(bytes)).first;
  }
  const std::optional<std::string>& bytes = entry->second;
  return bytes ? &*bytes : nullptr;
}

const WeightFiles& ModelFiles::weights() const {
  const std::scoped_lock lock(opened_->weights_mutex);
  std::optional<WeightFiles>& weights = opened_->weights;
  if (!weights) weights = gguf_ ? read_gguf_parts(*gguf_) : read_shards(find_weights(*this, named_weights_));
  return *weights;
}

}  // namespace scoria
