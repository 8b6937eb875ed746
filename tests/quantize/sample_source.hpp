// A small Llama in bf16 safetensors, and a cache folder of its own.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "quantize/quantizer.hpp"
#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {

struct SampleShape {
  int layers = 2;
  int width = 256;
  int ffn = 96;  // so the rows of ffn_down need a fallback type
  int tokens = 64;
  bool tied = false;
  unsigned seed = 1;
};

inline void write_sample_source(const TemporaryFolder& folder, const SampleShape& shape = {}) {
  std::minstd_rand random(shape.seed);
  std::vector<float> pool(4099);
  for (float& value : pool) value = std::normal_distribution<float>(0, 0.05F)(random);
  const Weight values = make_weight("pool", weight_type("BF16"), 1, std::ssize(pool), pool);

  Json header = Json::object();
  std::string data;
  const auto add = [&](const std::string& name, std::vector<int> sizes) {
    const std::size_t start = data.size();
    const std::size_t end = start + 2UL * sizes.front() * (sizes.size() > 1 ? sizes.back() : 1);
    data.append(reinterpret_cast<const char*>(values.data) + random() % 2000 * 2, 2000);
    while (data.size() < end) data.append(reinterpret_cast<const char*>(values.data), values.bytes());
    data.resize(end);
    header[name + ".weight"] = {{"dtype", "BF16"}, {"shape", sizes}, {"data_offsets", {start, end}}};
  };
  add("model.embed_tokens", {shape.tokens, shape.width});
  add("model.norm", {shape.width});
  if (!shape.tied) add("lm_head", {shape.tokens, shape.width});
  for (int layer = 0; layer < shape.layers; ++layer) {
    const auto name = [&](const char* module) { return fmt::format("model.layers.{}.{}", layer, module); };
    for (const char* norm : {"input_layernorm", "post_attention_layernorm"}) add(name(norm), {shape.width});
    for (const char* module : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}) {
      add(name(module), {32, shape.width});
    }
    add(name("self_attn.o_proj"), {shape.width, 32});
    for (const char* module : {"mlp.gate_proj", "mlp.up_proj"}) add(name(module), {shape.ffn, shape.width});
    add(name("mlp.down_proj"), {shape.width, shape.ffn});
  }
  const std::string text = header.dump();
  const std::uint64_t size = text.size();
  folder.write("model.safetensors", std::string(reinterpret_cast<const char*>(&size), sizeof size) + text + data);
  const Json config{{"model_type", "llama"},          {"vocab_size", shape.tokens},        {"hidden_size", shape.width},
                    {"num_attention_heads", 1},       {"num_hidden_layers", shape.layers}, {"head_dim", 32},
                    {"intermediate_size", shape.ffn}, {"tie_word_embeddings", shape.tied}};
  folder.write("config.json", config.dump());
}

class WithSampleSource : public testing::Test {
 protected:
  WithSampleSource() {
    test::set_scoria_home(home.path());
    write_sample_source(folder);
  }

  quantize::Quantizer open(int threads = 1) const { return quantize::Quantizer(ModelFiles(folder.path()), threads); }

  TemporaryFolder home;
  TemporaryFolder folder;
};

inline std::string_view type_of(const quantize::Recipe& recipe, std::string_view tensor) {
  return std::ranges::find(recipe.matrices, tensor, &quantize::Matrix::tensor_name)->type->name;
}

}  // namespace scoria::test
