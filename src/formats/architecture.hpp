// How each architecture appears in files. A new one is a row in architecture.cpp.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/model_config.hpp"

namespace scoria {

// A layer's norm or projection, or one of the model's own. Its tensors add ".weight" and ".bias" to these names.
struct Module {
  enum class Bias : std::uint8_t {
    never,
    always,
    if_set,  // in safetensors if `bias_setting` is true; in GGUF if the tensor is there
  };

  std::string_view gguf;
  std::string_view transformers;
  Bias bias = Bias::never;
  std::string_view bias_setting;
  bool conv1d = false;  // safetensors hold it as [in, out]
};

struct TensorNames {
  std::span<const Module> model;  // all but the head, which every architecture names alike
  std::string_view layers;        // transformers' name for the list of layers
  std::span<const Module> layer;
};

struct Architecture {
  std::string_view model_type;  // in config.json
  std::string_view family;      // in GGUF. A GGUF file is read by the first row that has its family.
  TensorNames tensors;
  std::optional<RopeConfig::Pairing> gguf_pairing;  // nothing if there is no RoPE

  // A JSON object of the keys that transformers reads from config.json, with its defaults. Other keys have no effect
  // there, so they have none here.
  std::string_view settings;
  // A JSON object that lists, for each key that scoria implements only in part, the values that it takes.
  std::string_view accepted;
};

// These throw if there is no such row. `origin` is the quoted path of the file that names it.
const Architecture& architecture_of_model_type(std::string_view model_type, std::string_view origin);
const Architecture& architecture_of_family(std::string_view family, std::string_view origin);

}  // namespace scoria
