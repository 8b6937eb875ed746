#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/gguf_metadata.hpp"
#include "formats/json_fields.hpp"
#include "formats/stored_tensor.hpp"
#include "quant/weight.hpp"

namespace scoria {

struct GgufFile;

struct FileContent {
  std::string name;  // within a folder, such as "1_Pooling/config.json"; empty for a GGUF file, which may have any
  std::span<const std::byte> bytes;
};

// Every tensor that a model asks for, by its whole GGUF name and in the form that a WeightStore gives.
using WeightsByName = std::map<std::string, Weight, std::less<>>;

// A model on disk: a GGUF file, whole or split, or a folder as transformers saves it. Opening one needs no weights and
// takes any architecture, so it is all that a tokenizer or a chat template needs. Copies are cheap, and threads may
// share them. Among all copies a file is opened once, so all see the same model even if its files are replaced.
class ModelFiles {
 public:
  // `path` is a GGUF file (any part of a split one), a folder, or the weights, config.json or tokenizer.json in it.
  explicit ModelFiles(const std::filesystem::path& path);

  // The GGUF file (its first part), or the folder.
  const std::filesystem::path& path() const { return path_; }
  // The same, as messages show it.
  std::string origin() const { return quoted_path(path_); }

  // Null for a folder. It, and the strings that it gives, live as long as any copy of this object.
  const GgufMetadata* gguf() const;

  // A file of the folder, such as "tokenizer.json". Nothing if it is absent. A GGUF file has only those that
  // it carries (folder_layout.hpp). Only what contents() covers can be read.
  std::optional<std::string> read_text(std::string_view name) const;
  std::optional<JsonFields> read_json(std::string_view name) const;

  // A folder's config.json. Throws if there is none.
  JsonFields read_config() const;

  // Maps every part or shard.
  std::vector<StoredTensor> read_tensors() const;

  // Every file that can change an answer: a GGUF's parts in their order, or a folder's files in that of their names.
  // The bytes are those that the functions above read, and live as long as any copy of this object.
  std::vector<FileContent> contents() const;

  // The same model, but a Checkpoint of it takes these in place of the files' tensors. The functions above still give
  // what the files hold.
  ModelFiles with_weights(WeightsByName weights) const;
  const std::shared_ptr<const WeightsByName>& given_weights() const { return given_weights_; }  // or null

 private:
  struct Opened;

  std::vector<std::string> pooling_configs() const;
  const std::string* text_bytes(std::string_view name) const;
  const WeightFiles& weights() const;

  std::filesystem::path path_;
  std::filesystem::path named_weights_;  // the .safetensors file that the user gave, if any
  std::shared_ptr<const GgufFile> gguf_;
  std::shared_ptr<Opened> opened_;
  std::shared_ptr<const WeightsByName> given_weights_;
};

}  // namespace scoria
