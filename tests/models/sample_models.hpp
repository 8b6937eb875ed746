// Sample files, loaded as models.
#pragma once

#include <string>

#include "formats/sample_files.hpp"
#include "formats/weight_store.hpp"
#include "graph/fusion.hpp"
#include "models/model.hpp"

namespace scoria::test {

inline constexpr int kSampleContext = 64;

inline Checkpoint open_folder(const Json& config, const SampleTensors& tensors) {
  const TemporaryFolder folder;
  folder.write("config.json", config.dump());
  folder.write("model.safetensors", safetensors_bytes(tensors));
  return Checkpoint(ModelFiles(folder.path()));
}

inline Checkpoint open_gguf(const Json& metadata, const SampleTensors& tensors) {
  const TemporaryFolder folder;
  return Checkpoint(ModelFiles(folder.write("model.gguf", gguf_bytes(metadata, tensors))));
}

inline Model load_folder(const Json& config, const SampleTensors& tensors, int context = kSampleContext) {
  return {open_folder(config, tensors), context};
}

inline Model load_gguf(const Json& metadata, const SampleTensors& tensors, int context = kSampleContext) {
  return {open_gguf(metadata, tensors), context};
}

// The sample Llama's metadata under another architecture's name. The keys of `changes` get that prefix too.
inline Json metadata_of(const std::string& architecture, std::string_view changes = "{}") {
  Json metadata{{"general.architecture", architecture}};
  for (const Json& keys : {llama_metadata(), Json::parse(changes)}) {
    for (const auto& [key, value] : keys.items()) {
      if (key == "general.architecture") continue;
      metadata[architecture + "." + (key.starts_with("llama.") ? key.substr(key.find('.') + 1) : key)] = value;
    }
  }
  return metadata;
}

inline SampleTensors plus(SampleTensors tensors, const SampleTensors& more) {
  for (const auto& [name, tensor] : more) tensors[name] = tensor;
  return tensors;
}

inline SampleTensors without(SampleTensors tensors, std::initializer_list<std::string> parts_of_names) {
  for (const std::string& part : parts_of_names) {
    std::erase_if(tensors, [&](const auto& entry) { return entry.first.find(part) != std::string::npos; });
  }
  return tensors;
}

// The ops of one layer, after an Input.
inline Plan fused_layer(const Model& model, int layer = 0, int tokens = 1) {
  Graph graph({.tokens = tokens, .outputs = 1, .depth = model.context()});
  graph.keep(model.layers(input(graph, model.config().width), layer, layer + 1));
  return fuse(graph.plan());
}

// The first product of a layer, which gives Q, K and V.
inline std::vector<op::Projection> qkv_of(const Model& model, int layer = 0, int tokens = 1) {
  return fused_layer(model, layer, tokens).find<op::Product>()->projections;
}

inline op::Attention attention_of(const Model& model) {
  return *fused_layer(model).find<op::Attention>();
}

}  // namespace scoria::test
