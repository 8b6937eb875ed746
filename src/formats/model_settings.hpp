// A model's settings, from config.json and from GGUF alike.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/architecture.hpp"
#include "formats/json_fields.hpp"
#include "formats/limits.hpp"

namespace scoria {

class ModelFiles;

// A setting's names. It is absent from the kind of file for which it has none.
struct Key {
  std::string_view json;
  std::string_view gguf;   // less the architecture's prefix
  std::string_view alias;  // what some model types call it in config.json
};

inline constexpr Key kContextLength{"max_position_embeddings", "context_length", "n_positions"};
inline constexpr Key kWidth{"hidden_size", "embedding_length", "n_embd"};

// A getter gives nothing for a setting that is absent and has no default. It throws for a value of another type or out
// of range, with the file's name and the key.
class Settings {
 public:
  // Refuses a setting that would change the result and that the family does not implement.
  Settings(const ModelFiles& files, const Architecture& architecture, const Variant& variant);

  bool from_gguf() const { return !gguf_prefix_.empty(); }
  const std::string& origin() const { return fields_.origin(); }

  int layers() const { return layers_; }
  // A GGUF file may go on with layers that draft tokens ahead.
  int stored_layers() const { return stored_layers_; }

  // For values that the getters do not cover.
  const JsonFields& fields() const { return fields_; }
  std::string name(const Key& key) const;

  bool has(const Key& key) const { return fields_.find(name(key)) != nullptr; }
  std::optional<bool> flag(const Key& key) const { return fields_.boolean(name(key)); }
  std::optional<int> integer(const Key& key, int low, int high) const;
  std::optional<double> number(const Key& key, double low, double high) const;
  std::optional<double> multiplier(const Key& key) const { return number(key, kMinMultiplier, kMaxMultiplier); }

  // These throw if the setting is absent.
  int size(const Key& key, int limit = kMaxWidth) const;
  float epsilon(const Key& key) const;

  // From one size, or from a list with one for each layer.
  std::optional<int> layer_size(const Key& key, int layer, int limit) const;
  // From a list of booleans, or of zeros and ones.
  std::optional<bool> layer_flag(const Key& key, int layer) const;
  // Whether layer_types gives the layer `type` rather than "full_attention". Refuses any third type.
  std::optional<bool> layer_has_type(int layer, std::string_view type) const;

  // The value is not `expected` ("a size").
  [[noreturn]] void reject(const Key& key, std::string_view expected) const;
  // The value is valid, but not implemented.
  [[noreturn]] void refuse(const Key& key) const;
  [[noreturn]] void fail_inconsistent(std::string_view fault) const;

 private:
  const Json* layer_entry(const Key& key, int layer) const;

  std::string gguf_prefix_;
  JsonFields fields_;
  int stored_layers_;
  int layers_;
};

}  // namespace scoria
