#include "formats/model_files.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <system_error>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text_file.hpp"
#include "formats/diagnosis.hpp"
#include "formats/folder_layout.hpp"
#include "formats/folder_search.hpp"
#include "formats/gguf_split.hpp"
#include "formats/safetensors.hpp"

namespace scoria {
namespace {

namespace fs = std::filesystem;

// A folder with one of these is a model, and each may stand for its folder.
constexpr auto kLandmarks = std::to_array<std::string_view>({kConfigFile, kShardIndexFile, kTokenizerFile});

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
  if (named_weights_.empty() && std::ranges::none_of(kLandmarks, in_folder) && !in_folder(kWeightsFile)) {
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
  return decode_model_text(*bytes, file);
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
  if (contents.size() == 1 && contents.front().name == kWeightsFile) names.erase(std::string(kShardIndexFile));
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
  if (!weights) weights = gguf_ ? read_gguf_parts(*gguf_) : read_folder_weights(*this, named_weights_);
  return *weights;
}

}  // namespace scoria
