// How a family of models appears in files. Each family describes itself; the readers here know none.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "quant/weight.hpp"

namespace scoria {

class TensorPool;

inline constexpr std::string_view kAlways = "always";

// A norm or a projection, whose tensors add ".weight" and ".bias" to these names; or a single tensor, by its whole
// names. A layer's are named from the layer on, and "#" stands for the number of an expert.
struct Module {
  std::string_view gguf;
  std::string_view transformers;
  // kAlways, or the key of config.json that says whether it has a bias. In GGUF the tensor's presence says so.
  std::string_view bias;
  // Brings the weight from transformers' form into GGUF's, if they differ. See conversions.hpp.
  Weight (*load)(TensorPool& pool, const std::string& name) = nullptr;
};

// A model_type of config.json.
struct Variant {
  std::string_view model_type;
  std::string_view gguf;  // the architecture that llama.cpp's converter gives it
  // A JSON object of the keys that transformers reads, with its defaults. Other keys have no effect there, so they have
  // none here. It may leave out those of kUsualSettings in transformers_config.cpp.
  std::string_view settings;
  std::string_view accepted = "{}";  // in addition to Architecture::accepted
};

struct Architecture {
  std::span<const Variant> variants;
  // A JSON object that lists, for each key of config.json that scoria implements only in part, the values that it
  // takes.
  std::string_view accepted = R"({"hidden_act": ["silu", "swish"]})";
  std::string_view quant_method;  // the one quantization_config that `modules` can load

  // A JSON object of the GGUF keys, less their prefix, that only some families read, with their values when absent.
  std::string_view gguf_settings = "{}";
  bool gguf_permutes_heads = false;  // so that RoPE pairs each dimension with its neighbour

  // Those that differ from kUsualModules in weight_store.cpp. Rows with one GGUF name are alternatives.
  std::span<const Module> modules;
  std::string_view layers = "layers";        // transformers' name for the list of layers
  std::span<const std::string_view> unused;  // how the names of tensors begin that text does not need
  // How transformers' names for a multi-token head begin. GGUF has it as one more layer, with modules "nextn.*".
  std::string_view draft_head;
};

}  // namespace scoria
