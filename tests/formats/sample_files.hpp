// Small model files, written from the formats' specifications.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "formats/model_files.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Its values are first, first + 1, ... as F32, which is as many bytes as any other type needs.
struct SampleTensor {
  std::vector<std::uint64_t> shape;  // outermost first
  float first = 0;
  std::uint32_t gguf_type = 0;
};

using SampleTensors = std::map<std::string, SampleTensor>;

// Integers become i64, floats f64, and null leaves the key out.
std::string gguf_bytes(const Json& metadata, const SampleTensors& tensors, std::uint32_t version = 3);
std::string safetensors_bytes(const SampleTensors& tensors);

// `base` with the keys of the JSON object `changes` replaced.
Json with(Json base, std::string_view changes);

// One layer of width 16, with 2 heads, 1 key-value head, an FFN of 12 and 5 tokens. There is no head.
Json llama_config();
Json llama_metadata();
SampleTensors llama_safetensors();
SampleTensors llama_gguf_tensors();

// The first value of a tensor, by its name less any "model.".
float first_value(const ModelFiles& files, std::string_view name);

}  // namespace scoria::test
