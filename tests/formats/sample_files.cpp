#include "formats/sample_files.hpp"

#include <ranges>

#include "base/math.hpp"
#include "formats/tensor_pool.hpp"

namespace scoria::test {
namespace {

std::string values_of(const SampleTensor& tensor) {
  std::uint64_t count = 1;
  for (const std::uint64_t size : tensor.shape) count *= size;
  std::string bytes;
  for (std::uint64_t i = 0; i < count; ++i) bytes += bytes_of(tensor.first + static_cast<float>(i));
  return bytes;
}

std::string gguf_string(const std::string& text) {
  return bytes_of<std::uint64_t>(text.size()) + text;
}

// Its type, and its bytes.
std::pair<std::uint32_t, std::string> gguf_value(const Json& value) {
  if (value.is_boolean()) return {7, bytes_of(value.get<bool>())};
  if (value.is_string()) return {8, gguf_string(value)};
  if (value.is_number_integer()) return {11, bytes_of(value.get<std::int64_t>())};
  if (value.is_number_float()) return {12, bytes_of(value.get<double>())};
  std::string bytes = bytes_of(gguf_value(value.at(0)).first) + bytes_of<std::uint64_t>(value.size());
  for (const Json& element : value) bytes += gguf_value(element).second;
  return {9, bytes};
}

struct LlamaTensor {
  const char* gguf;
  const char* transformers;
  SampleTensor tensor;
};

std::vector<LlamaTensor> llama_tensors() {
  return {
      {"token_embd.weight", "model.embed_tokens.weight", {{5, 16}, 100}},
      {"output_norm.weight", "model.norm.weight", {{16}, 200}},
      {"blk.0.attn_norm.weight", "model.layers.0.input_layernorm.weight", {{16}, 300}},
      {"blk.0.attn_q.weight", "model.layers.0.self_attn.q_proj.weight", {{16, 16}, 400}},
      {"blk.0.attn_k.weight", "model.layers.0.self_attn.k_proj.weight", {{8, 16}, 500}},
      {"blk.0.attn_v.weight", "model.layers.0.self_attn.v_proj.weight", {{8, 16}, 600}},
      {"blk.0.attn_output.weight", "model.layers.0.self_attn.o_proj.weight", {{16, 16}, 700}},
      {"blk.0.ffn_norm.weight", "model.layers.0.post_attention_layernorm.weight", {{16}, 800}},
      {"blk.0.ffn_gate.weight", "model.layers.0.mlp.gate_proj.weight", {{12, 16}, 900}},
      {"blk.0.ffn_up.weight", "model.layers.0.mlp.up_proj.weight", {{12, 16}, 1000}},
      {"blk.0.ffn_down.weight", "model.layers.0.mlp.down_proj.weight", {{16, 12}, 1100}},
  };
}

}  // namespace

std::string gguf_bytes(const Json& metadata, const SampleTensors& tensors, std::uint32_t version) {
  const auto alignment = std::max<std::size_t>(1, metadata.value("general.alignment", 32));
  const auto pad = [&](std::string& bytes) { bytes.resize(round_up(bytes.size(), alignment)); };
  std::string keys;
  std::uint64_t key_count = 0;
  for (const auto& [key, value] : metadata.items()) {
    if (value.is_null()) continue;
    const auto [type, bytes] = gguf_value(value);
    keys.append(gguf_string(key)).append(bytes_of(type)).append(bytes);
    ++key_count;
  }

  std::string header =
      "GGUF" + bytes_of(version) + bytes_of<std::uint64_t>(tensors.size()) + bytes_of(key_count) + keys;
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    pad(data);
    header += gguf_string(name) + bytes_of<std::uint32_t>(tensor.shape.size());
    for (const auto size : std::views::reverse(tensor.shape)) header += bytes_of(size);
    header += bytes_of(tensor.gguf_type) + bytes_of<std::uint64_t>(data.size());
    data += values_of(tensor);
  }
  pad(header);
  return header + data;
}

std::string safetensors_bytes(const SampleTensors& tensors) {
  Json header{{"__metadata__", {{"format", "pt"}}}};
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    const std::size_t start = data.size();
    data += values_of(tensor);
    header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {start, data.size()}}};
  }
  return gguf_string(header.dump()) + data;
}

Json with(Json base, std::string_view changes) {
  base.update(Json::parse(changes));
  return base;
}

Json llama_config() {
  return Json::parse(R"({"model_type": "llama", "vocab_size": 5, "hidden_size": 16, "intermediate_size": 12,
                         "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1,
                         "max_position_embeddings": 64, "rms_norm_eps": 1e-5, "tie_word_embeddings": true})");
}

Json llama_metadata() {
  return Json::parse(R"({"general.architecture": "llama", "llama.context_length": 64, "llama.block_count": 1,
                         "llama.embedding_length": 16, "llama.feed_forward_length": 12, "llama.attention.head_count": 2,
                         "llama.attention.head_count_kv": 1, "llama.attention.layer_norm_rms_epsilon": 1e-5})");
}

SampleTensors llama_safetensors() {
  SampleTensors tensors;
  for (const LlamaTensor& entry : llama_tensors()) tensors[entry.transformers] = entry.tensor;
  return tensors;
}

SampleTensors llama_gguf_tensors() {
  SampleTensors tensors;
  for (const LlamaTensor& entry : llama_tensors()) tensors[entry.gguf] = entry.tensor;
  return tensors;
}

float first_value(const ModelFiles& files, std::string_view name) {
  return TensorPool(files).take(name).decode().front();
}

}  // namespace scoria::test
