// The files of a checkpoint folder that can change an answer. A model's root covers its weights and kTextFiles, and
// ModelFiles reads no others. To add one changes the root of every folder that has it (docs/identity.md).
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace scoria {

inline constexpr std::string_view kWeightsFile = "model.safetensors";

inline constexpr std::string_view kConfigFile = "config.json";
inline constexpr std::string_view kGenerationConfigFile = "generation_config.json";
inline constexpr std::string_view kShardIndexFile = "model.safetensors.index.json";
inline constexpr std::string_view kTokenizerFile = "tokenizer.json";
inline constexpr std::string_view kModulesFile = "modules.json";

inline constexpr auto kTextFiles = std::to_array<std::string_view>({
    kConfigFile,
    kShardIndexFile,
    kGenerationConfigFile,
    kTokenizerFile,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "chat_template.json",
    "additional_chat_templates/tool_use.jinja",
    kModulesFile,
    "sentence_bert_config.json",
});

// A pooling module in kModulesFile adds one, by its "path". Nothing unless that names a folder beside the file.
inline std::optional<std::string> pooling_config_name(std::string_view path) {
  if (path.empty() || path == ".." || path.find('/') != std::string_view::npos) return std::nullopt;
  return std::string(path).append("/").append(kConfigFile);
}

// A GGUF that scoria has made of a folder carries its JSON files, since the standard keys only approximate them.
inline std::string carried_file_key(std::string_view name) {
  return std::string("scoria.files.").append(name);
}

// A manifest lies in the folder, or beside a GGUF's first part. It states the root, so the root cannot cover it.
inline constexpr std::string_view kManifestFile = "scoria-manifest.json";

inline std::string gguf_manifest_name(const std::string& first_part) {
  return first_part + ".manifest.json";
}

}  // namespace scoria
