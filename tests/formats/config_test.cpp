#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "formats/sample_files.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

using Refusal = std::pair<const char*, const char*>;  // the changed keys, and what the message must say

ModelConfig from_json(std::string_view changes) {
  return load_folder(with(llama_config(), changes), llama_safetensors()).config();
}

ModelConfig from_gguf(std::string_view changes) {
  return load_gguf(with(llama_metadata(), changes), llama_gguf_tensors()).config();
}

void expect_frequencies(const ModelConfig& config, const std::vector<double>& expected) {
  ASSERT_EQ(config.rope.inverse_frequencies.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(config.rope.inverse_frequencies[i] / expected[i], 1, 1e-14) << "pair " << i;
  }
}

TEST(Config, IsTheSameFromBothKindsOfFile) {
  for (const ModelConfig& c : {from_json("{}"), from_gguf("{}")}) {
    EXPECT_EQ(c.family, "llama");
    EXPECT_EQ((std::vector{c.vocab_size, c.context_length, c.layers, c.width, c.ffn_width}),
              (std::vector{5, 64, 1, 8, 12}));
    EXPECT_EQ((std::vector{c.heads, c.kv_heads, c.head_dim, c.window}), (std::vector{2, 1, 4, 0}));
    EXPECT_EQ(c.attention_scale, 0.5F);
    EXPECT_EQ(c.norm_eps, 1e-5F);
    expect_frequencies(c, {1, 0.01});
  }
  EXPECT_EQ(from_json("{}").rope.pairing, RopeConfig::Pairing::halves);
  EXPECT_EQ(from_gguf("{}").rope.pairing, RopeConfig::Pairing::adjacent);
}

TEST(Config, EveryLayoutGivesTheRopeBase) {
  for (const char* layout : {
           R"({"rope_theta": 250000})",
           R"({"rope_theta": 250000.0, "rope_scaling": null})",
           R"({"rope_theta": 250000, "rope_parameters": {"rope_type": "default"}})",
           R"({"rope_parameters": {"rope_type": "default", "rope_theta": 250000}})",
           R"({"rope_theta": 10000, "rope_scaling": {}, "rope_parameters": {"rope_theta": 250000}})",
       }) {
    SCOPED_TRACE(layout);
    expect_frequencies(from_json(layout), {1, 0.002});
    const Json nested{{"model_type", "llava"}, {"hidden_size", 99}, {"text_config", with(llama_config(), layout)}};
    expect_frequencies(load_folder(nested, llama_safetensors()).config(), {1, 0.002});
  }
  expect_frequencies(from_gguf(R"({"llama.rope.freq_base": 250000.0})"), {1, 0.002});
}

TEST(Config, EveryLayoutGivesLinearScaling) {
  for (const ModelConfig& config : {
           from_json(R"({"rope_scaling": {"type": "linear", "factor": 4}})"),
           from_json(R"({"rope_scaling": {"rope_type": "linear", "factor": 4.0}})"),
           from_json(R"({"rope_parameters": {"rope_type": "linear", "factor": 4, "rope_theta": 10000}})"),
           from_gguf(R"({"llama.rope.scaling.type": "linear", "llama.rope.scaling.factor": 4.0})"),
           from_gguf(R"({"llama.rope.scale_linear": 4.0})"),
       }) {
    expect_frequencies(config, {0.25, 0.0025});
  }
  expect_frequencies(from_gguf(R"({"llama.rope.scaling.type": "none", "llama.rope.scaling.factor": 4.0})"), {1, 0.01});
}

// The wavelengths are 6, 63, 628 and 6283 positions: two under 1024 / 4, one between, and one over 1024 / 1.
TEST(Config, Llama3ScalesByWavelength) {
  const ModelConfig config = from_json(R"({"head_dim": 8, "rope_scaling": {"rope_type": "llama3", "factor": 8,
      "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 1024}})");
  const double smooth = (1024 / (200 * std::numbers::pi) - 1) / 3;
  expect_frequencies(config, {1, 0.1, (1 - smooth) * 0.01 / 8 + smooth * 0.01, 0.001 / 8});
}

TEST(Config, GgufRopeFreqsDivide) {
  SampleTensors tensors = llama_gguf_tensors();
  tensors["rope_freqs.weight"] = {{2}, 4};
  expect_frequencies(load_gguf(llama_metadata(), tensors).config(), {1.0 / 4, 0.01 / 5});
  for (const SampleTensor& wrong : {SampleTensor{{3}, 4}, SampleTensor{{2}, 0}}) {
    tensors["rope_freqs.weight"] = wrong;
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"rope_freqs.weight"}, [&] { load_gguf(llama_metadata(), tensors); }));
  }
}

TEST(Config, HeadSizeIsReadNotDerived) {
  for (const ModelConfig& config :
       {from_json(R"({"head_dim": 16})"), from_gguf(R"({"llama.attention.key_length": 16})")}) {
    EXPECT_EQ(config.head_dim, 16);
    EXPECT_EQ(config.attention_scale, 0.25F);
    EXPECT_EQ(config.rope.inverse_frequencies.size(), 8);
  }
}

TEST(Config, DefaultsAreThoseOfTheModelType) {
  EXPECT_EQ(from_json(R"({"model_type": "mistral"})").window, 4096);
  EXPECT_EQ(from_json(R"({"model_type": "mistral", "sliding_window": 16})").window, 16);
  EXPECT_EQ(from_json(R"({"model_type": "mistral", "sliding_window": null})").window, 0);
  EXPECT_EQ(from_json(R"({"sliding_window": 16})").window, 0);
  EXPECT_EQ(from_json(R"({"num_key_value_heads": null})").kv_heads, 2);
}

TEST(Config, WhatIsNotImplementedIsRefusedByName) {
  for (const auto& [changes, phrase] : {
           Refusal{R"({"model_type": "bert"})", "gpt2, llama, mistral"},
           Refusal{R"({"hidden_act": "relu"})", "hidden_act to \"relu\""},
           Refusal{R"({"rope_scaling": {"rope_type": "nope"}})", "rope_type to \"nope\""},
           Refusal{R"({"rope_parameters": {"type": "yarn", "factor": 4}})", "yarn"},
           Refusal{R"({"rope_parameters": {"full_attention": {"rope_theta": 5}}})", "rope_parameters"},
           Refusal{R"({"rope_parameters": {"partial_rotary_factor": 0.5}})", "partial_rotary_factor"},
           Refusal{R"({"quantization_config": {"quant_method": "awq"}})", "quantization_config (\"awq\")"},
           Refusal{R"({"model_type": "mistral", "layer_types": ["full_attention"]})", "layer_types"},
           Refusal{R"({"model_type": "gpt2", "activation_function": "gelu"})", "activation_function"},
           Refusal{R"({"model_type": "gpt2", "scale_attn_by_inverse_layer_idx": true})", "inverse_layer_idx"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"config.json", phrase}, [&] { from_json(changes); })) << changes;
  }
  for (const auto& [changes, phrase] : {
           Refusal{R"({"general.architecture": "bert"})", "gpt2, llama"},
           Refusal{R"({"general.type": "adapter"})", "LoRA"},
           Refusal{R"({"llama.expert_count": 8})", "llama.expert_count to 8"},
           Refusal{R"({"llama.rope.scaling.type": "yarn"})", "yarn"},
           Refusal{R"({"llama.rope.dimension_count": 2})", "dimension_count"},
           Refusal{R"({"llama.attention.value_length": 8})", "value_length"},
           Refusal{R"({"llama.attention.causal": false})", "causal"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"model.gguf", phrase}, [&] { from_gguf(changes); })) << changes;
  }
}

TEST(Config, AbsurdValuesAreRefusedByName) {
  for (const auto& [changes, phrase] : {
           Refusal{R"({"model_type": null})", "model_type"},
           Refusal{R"({"num_attention_heads": 0})", "num_attention_heads"},
           Refusal{R"({"num_hidden_layers": 4294967297})", "num_hidden_layers"},
           Refusal{R"({"hidden_size": 8.5})", "whole number"},
           Refusal{R"({"hidden_size": null})", "\"hidden_size\" is null"},
           Refusal{R"({"rms_norm_eps": "1e-5"})", "a number"},
           Refusal{R"({"rope_theta": -1})", "rope_theta"},
           Refusal{R"({"rope_scaling": {"type": "linear"}})", "\"factor\" is missing"},
           Refusal{R"({"num_key_value_heads": 3})", "2 heads cannot share 3"},
           Refusal{R"({"num_attention_heads": 3})", "does not split"},
           Refusal{R"({"head_dim": 5})", "head of 5"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"config.json", phrase}, [&] { from_json(changes); })) << changes;
  }
  for (const auto& [changes, phrase] : {
           Refusal{R"({"llama.block_count": null})", "block_count\" is missing"},
           Refusal{R"({"llama.context_length": -1})", "context_length"},
           Refusal{R"({"llama.attention.head_count_kv": [1]})", "head_count_kv"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"model.gguf", phrase}, [&] { from_gguf(changes); })) << changes;
  }
}

}  // namespace
}  // namespace scoria::test
