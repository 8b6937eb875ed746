#include "formats/model_settings.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/checked_numbers.hpp"
#include "formats/diagnosis.hpp"
#include "formats/gguf_config.hpp"
#include "formats/model_files.hpp"
#include "formats/transformers_config.hpp"

namespace scoria {
namespace {

constexpr Key kLayers{"num_hidden_layers", "block_count", "n_layer"};
constexpr Key kDraftLayers{.gguf = "nextn_predict_layers"};
constexpr Key kLayerTypes{"layer_types"};

}  // namespace

Settings::Settings(const ModelFiles& files, const Architecture& architecture, const Variant& variant)
    : gguf_prefix_(files.gguf() != nullptr ? fmt::format("{}.", variant.gguf) : ""),
      fields_(from_gguf() ? read_gguf_settings(*files.gguf(), architecture, gguf_prefix_)
                          : read_transformers_settings(files.read_config(), architecture, variant)),
      stored_layers_(size(kLayers, kMaxLayers)),
      layers_(stored_layers_ - integer(kDraftLayers, 0, stored_layers_ - 1).value_or(0)) {}

std::string Settings::name(const Key& key) const {
  if (from_gguf()) return key.gguf.empty() ? "" : gguf_prefix_ + std::string(key.gguf);
  const bool aliased = fields_.find(key.json) == nullptr && fields_.json().contains(key.alias);
  return std::string(aliased ? key.alias : key.json);
}

std::optional<int> Settings::integer(const Key& key, int low, int high) const {
  return integer_in(fields_, name(key), low, high);
}

std::optional<double> Settings::number(const Key& key, double low, double high) const {
  return number_in(fields_, name(key), low, high);
}

int Settings::size(const Key& key, int limit) const {
  return required_size(fields_, name(key), limit);
}

float Settings::epsilon(const Key& key) const {
  return static_cast<float>(required_number(fields_, name(key), 0, 1));
}

const Json* Settings::layer_entry(const Key& key, int layer) const {
  const Json* list = fields_.find(name(key));
  if (list == nullptr) return nullptr;
  if (!list->is_array() || std::cmp_less(list->size(), layers_) || std::cmp_greater(list->size(), stored_layers_)) {
    reject(key, fmt::format("a list with an entry for each of the {} layers", layers_));
  }
  return &list->at(std::min<std::size_t>(layer, list->size() - 1));  // a multi-token head may not be listed
}

std::optional<int> Settings::layer_size(const Key& key, int layer, int limit) const {
  const Json* value = fields_.find(name(key));
  if (value == nullptr || !value->is_array()) return integer(key, 1, limit);
  const Json& entry = *layer_entry(key, layer);
  if (!entry.is_number_integer() || entry < 1 || entry > limit) {
    reject(key, fmt::format("a list of sizes from 1 to {}", limit));
  }
  return entry.get<int>();
}

std::optional<bool> Settings::layer_flag(const Key& key, int layer) const {
  const Json* entry = layer_entry(key, layer);
  if (entry == nullptr) return std::nullopt;
  if (entry->is_boolean()) return entry->get<bool>();
  if (*entry != 0 && *entry != 1) reject(key, "a list of zeros and ones");
  return *entry == 1;
}

std::optional<bool> Settings::layer_has_type(int layer, std::string_view type) const {
  const Json* entry = layer_entry(kLayerTypes, layer);
  if (entry == nullptr) return std::nullopt;
  if (*entry == "full_attention") return false;
  if (*entry != std::string(type))
    fail_unimplemented(origin(), fmt::format("layer_types[{}]", layer), describe(*entry));
  return true;
}

void Settings::reject(const Key& key, std::string_view expected) const {
  fields_.reject(name(key), expected);
}

void Settings::refuse(const Key& key) const {
  fail_unimplemented(origin(), name(key), describe(fields_.json().at(name(key))));
}

void Settings::fail_inconsistent(std::string_view fault) const {
  fail(ErrorKind::bad_file, "The sizes in {} do not fit together: {}. Correct them, or download the file again.",
       origin(), fault);
}

}  // namespace scoria
