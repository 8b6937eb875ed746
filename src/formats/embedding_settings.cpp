#include "formats/embedding_settings.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/diagnosis.hpp"
#include "formats/folder_layout.hpp"
#include "formats/gguf_config.hpp"
#include "formats/model_files.hpp"

namespace scoria {
namespace {

struct Spellings {
  Pooling pooling;
  std::string_view name;
  std::int64_t gguf;
  std::string_view mode;  // sentence-transformers' `pooling_mode`
  std::string_view flag;  // and the key that most of its files set instead
};

constexpr auto kPoolings = std::to_array<Spellings>({
    {Pooling::mean, "mean", 1, "mean", "pooling_mode_mean_tokens"},
    {Pooling::cls, "cls", 2, "cls", "pooling_mode_cls_token"},
    {Pooling::last, "last", 3, "lasttoken", "pooling_mode_lasttoken"},
});

template <typename Column, typename Value>
std::optional<Pooling> find_pooling(Column Spellings::* column, const Value& value) {
  const auto* row = std::ranges::find(kPoolings, value, column);
  return row == kPoolings.end() ? std::nullopt : std::optional(row->pooling);
}

std::optional<EmbeddingSettings> read_gguf_pooling(const GgufMetadata& metadata) {
  const std::string key = fmt::format("{}.pooling_type", read_gguf_architecture(metadata));
  const std::int64_t type = metadata.integer(key).value_or(0);
  if (type == 0) return std::nullopt;
  const std::optional<Pooling> pooling = find_pooling(&Spellings::gguf, type);
  if (!pooling) fail_unimplemented(metadata.origin(), key, std::to_string(type));
  return EmbeddingSettings{.pooling = *pooling};
}

Pooling read_pooling_mode(const JsonFields& config) {
  if (const Json* mode = config.find("pooling_mode")) {
    const auto pooling = find_pooling(&Spellings::mode, mode->is_string() ? mode->get<std::string>() : "");
    if (!pooling) fail_unimplemented(config.origin(), "pooling_mode", describe(*mode));
    return *pooling;
  }
  std::vector<Pooling> chosen;
  for (const auto& [key, value] : config.json().items()) {
    if (!key.starts_with("pooling_mode_") || value.is_null() || value == false) continue;
    if (!value.is_boolean()) config.reject(key, "true or false");
    const std::optional<Pooling> pooling = find_pooling(&Spellings::flag, key);
    if (!pooling) fail_unimplemented(config.origin(), in_quotes(key), "true");
    chosen.push_back(*pooling);
  }
  if (chosen.size() != 1) {
    fail(ErrorKind::unsupported,
         "{} turns on {} pooling modes, and scoria takes one. Correct it, or use another model.", config.origin(),
         chosen.size());
  }
  return chosen.front();
}

Pooling read_pooling_module(const ModelFiles& files, const JsonFields& module) {
  const std::optional<std::string> name = pooling_config_name(module.string("path").value_or(""));
  if (!name) module.reject("path", "the name of a folder beside it");
  const std::optional<JsonFields> config = files.read_json(*name);
  if (!config) {
    fail(ErrorKind::not_found, "{} lacks {}, which {} calls for. Download it too.", files.origin(), in_quotes(*name),
         kModulesFile);
  }
  return read_pooling_mode(*config);
}

std::optional<EmbeddingSettings> read_modules(const ModelFiles& files) {
  const std::optional<std::string> text = files.read_text(kModulesFile);
  if (!text) return std::nullopt;
  const std::string origin = quoted_path(files.path() / kModulesFile);
  const Json modules = parse_json(*text, origin);
  if (!modules.is_array() || !std::ranges::all_of(modules, &Json::is_object)) {
    fail_damaged(origin, "it is no list of modules");
  }
  std::optional<EmbeddingSettings> settings;
  for (const Json& entry : modules) {
    const JsonFields module(entry, origin);
    const std::string_view type = module.string("type").value_or("");
    // The classes have moved within their package from one version to the next.
    const std::string_view name = type.starts_with("sentence_transformers.") ? type.substr(type.rfind('.') + 1) : "";
    if (name == "Pooling" && !settings) {
      settings = {.pooling = read_pooling_module(files, module), .normalizes = false};
    } else if (name == "Normalize" && settings) {
      settings->normalizes = true;
    } else if (name != "Transformer" || &entry != &modules.front()) {
      fail_unimplemented(origin, "a module's type", in_quotes(type));
    }
  }
  return settings;
}

}  // namespace

std::optional<EmbeddingSettings> read_embedding_settings(const ModelFiles& files) {
  const bool has_only_keys = files.gguf() != nullptr && !files.read_text(kModulesFile);
  return has_only_keys ? read_gguf_pooling(*files.gguf()) : read_modules(files);
}

int gguf_pooling_type(Pooling pooling) {
  return static_cast<int>(std::ranges::find(kPoolings, pooling, &Spellings::pooling)->gguf);
}

Pooling pooling_named(std::string_view name) {
  const std::optional<Pooling> pooling = find_pooling(&Spellings::name, name);
  if (!pooling) fail(ErrorKind::invalid_argument, "There is no pooling {}. Use mean, cls or last.", in_quotes(name));
  return *pooling;
}

}  // namespace scoria
