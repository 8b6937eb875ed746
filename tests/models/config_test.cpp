#include <gtest/gtest.h>

#include "models/sample_models.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

using Refusal = std::pair<const char*, const char*>;  // the changed keys, and what the message must say

Model from_json(std::string_view changes, int context = kSampleContext) {
  return load_folder(with(llama_config(), changes), llama_safetensors(), context);
}

Model from_gguf(std::string_view changes) {
  return load_gguf(with(llama_metadata(), changes), llama_gguf_tensors());
}

TEST(Config, IsTheSameFromBothKindsOfFile) {
  for (const Model& model : {from_json("{}"), from_gguf("{}")}) {
    const ModelConfig& c = model.config();
    EXPECT_EQ(c.family, "llama");
    EXPECT_EQ((std::vector{c.vocab_size, c.context_length, c.layers, c.width}), (std::vector{5, 64, 1, 16}));
    EXPECT_EQ(attention_of(model).head_dim, 8);
    EXPECT_FLOAT_EQ(attention_of(model).scale, 0.35355339F);
    EXPECT_EQ(fused_layer(model).find<op::Product>()->norm.value().eps, 1e-5F);
  }
  EXPECT_EQ(qkv_of(from_json("{}")).at(0).rope.value().pairing, Rope::Pairing::halves);
  EXPECT_EQ(qkv_of(from_gguf("{}")).at(0).rope.value().pairing, Rope::Pairing::adjacent);
}

TEST(Config, HeadSizeIsReadNotDerived) {
  const SampleTensors tensors = plus(llama_gguf_tensors(), {{"blk.0.attn_q.weight", {{32, 16}}},
                                                            {"blk.0.attn_k.weight", {{16, 16}}},
                                                            {"blk.0.attn_v.weight", {{16, 16}}},
                                                            {"blk.0.attn_output.weight", {{16, 32}}}});
  const Model model = load_gguf(metadata_of("llama", R"({"attention.key_length": 16})"), tensors);
  EXPECT_EQ(attention_of(model).head_dim, 16);
  EXPECT_EQ(attention_of(model).scale, 0.25F);
}

TEST(Config, DefaultsAreThoseOfTheModelType) {
  const auto window = [](std::string_view changes) { return from_json(changes, 5000).cache_needs().window; };
  EXPECT_EQ(window(R"({"model_type": "mistral"})"), 4096);
  EXPECT_EQ(window(R"({"model_type": "mistral", "sliding_window": 16})"), 16);
  EXPECT_EQ(window(R"({"model_type": "mistral", "sliding_window": null})"), 0);
  EXPECT_EQ(window(R"({"sliding_window": 16, "layer_types": ["sliding_attention"]})"), 0);
}

TEST(Config, AWindowThatHoldsTheWholeContextIsNone) {
  constexpr std::string_view kMistral = R"({"model_type": "mistral", "sliding_window": 16})";
  EXPECT_EQ(attention_of(from_json(kMistral, 17)).window, 16);
  EXPECT_EQ(attention_of(from_json(kMistral, 16)).window, 0);
  EXPECT_TRUE(from_json(kMistral, 16).cache_needs().whole);
}

TEST(Config, WhatIsNotImplementedIsRefusedByName) {
  for (const auto& [changes, phrase] : {
           Refusal{R"({"model_type": "t5"})", "llama, mamba, mistral"},
           Refusal{R"({"hidden_act": "relu"})", "hidden_act to \"relu\""},
           Refusal{R"({"rope_scaling": {"rope_type": "nope"}})", "rope_type to \"nope\""},
           Refusal{R"({"rope_parameters": {"type": "dynamic", "factor": 4}})", "dynamic"},
           Refusal{R"({"rope_parameters": {"full_attention": {"rope_theta": 5}}})", "rope_parameters"},
           Refusal{R"({"rope_parameters": {"partial_rotary_factor": 0.5}})", "partial_rotary_factor"},
           Refusal{R"({"quantization_config": {"quant_method": "awq"}})", "quantization_config (\"awq\")"},
           Refusal{R"({"quantization_config": {"quant_method": "mxfp4"}})", "mxfp4"},
           Refusal{R"({"model_type": "paligemma", "text_config": {"model_type": "gemma2"}})", "paligemma"},
           Refusal{R"({"model_type": "qwen3", "layer_types": ["linear_attention"]})", "linear_attention"},
           Refusal{R"({"model_type": "gemma4_text", "hidden_size_per_layer_input": 0,
                       "per_layer_config": {"0": {"intermediate_size": 8}}})",
                   "per_layer_config"},
           Refusal{R"({"model_type": "mistral", "layer_types": ["full_attention"]})", "layer_types"},
           Refusal{R"({"model_type": "gpt2", "activation_function": "gelu"})", "activation_function"},
           Refusal{R"({"model_type": "gpt2", "scale_attn_by_inverse_layer_idx": true})", "inverse_layer_idx"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"config.json", phrase}, [&] { from_json(changes); })) << changes;
  }
  for (const auto& [changes, phrase] : {
           Refusal{R"({"general.architecture": "t5"})", "llama, mamba, olmo2"},
           Refusal{R"({"general.type": "adapter"})", "LoRA"},
           Refusal{R"({"llama.expert_gating_func": 2})", "llama.expert_gating_func to 2"},
           Refusal{R"({"llama.rope.scaling.type": "dynamic"})", "dynamic"},
           Refusal{R"({"llama.rope.scaling.yarn_log_multiplier": 0.1})", "yarn_log_multiplier"},
           Refusal{R"({"llama.final_logit_softcapping": 30})", "final_logit_softcapping"},
           Refusal{R"({"llama.attention.value_length": 16})", "value_length"},
           Refusal{R"({"llama.attention.causal": false})", "causal"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"model.gguf", phrase}, [&] { from_gguf(changes); })) << changes;
  }
}

// Converters give these models the name of another, from which one key tells them apart.
TEST(Config, RelativesWithTheSameGgufNameAreRefused) {
  const std::tuple<const char*, const char*, const char*> relatives[] = {
      {"olmo2", R"({"attention.sliding_window": 4096})", "sliding_window"},  // OLMo 3
      {"mamba", R"({"ssm.dt_b_c_rms": true})", "dt_b_c_rms"},                // FalconMamba
      {"granite", R"({"rope.scaling.finetuned": false})", "finetuned"},
      {"gemma3", R"({"rope.global.freq_base": 1e6})", "rope.global.freq_base"},  // Ollama's
  };
  for (const auto& [architecture, changes, phrase] : relatives) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"model.gguf", phrase},
                           [&] { load_gguf(metadata_of(architecture, changes), llama_gguf_tensors()); }));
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
           Refusal{R"({"rope_scaling": {"type": "longrope", "long_factor": [1, 2]}})", "not 4 positive numbers"},
           Refusal{R"({"rope_scaling": {"type": "longrope", "long_factor": 2}})", "a list of numbers"},
           Refusal{R"({"model_type": "qwen3", "layer_types": []})", "each of the 1 layers"},
           Refusal{R"({"model_type": "smollm3", "no_rope_layers": [3]})", "zeros and ones"},
           Refusal{R"({"model_type": "granite", "logits_scaling": 0})", "logits_scaling"},
           Refusal{R"({"model_type": "gemma3_text", "sliding_window_pattern": 0})", "sliding_window_pattern"},
           Refusal{R"({"model_type": "gemma4_text", "hidden_size_per_layer_input": 0, "num_kv_shared_layers": 1})",
                   "num_kv_shared_layers"},
           Refusal{R"({"model_type": "gemma4_text", "vocab_size_per_layer_input": 4})", "vocab_size_per_layer_input"},
           Refusal{R"({"model_type": "qwen3_5", "full_attention_interval": 0})", "full_attention_interval"},
           Refusal{R"({"model_type": "qwen3_5", "linear_num_value_heads": 17})", "cannot share 16 key heads"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"config.json", phrase}, [&] { from_json(changes); })) << changes;
  }
  for (const auto& [changes, phrase] : {
           Refusal{R"({"llama.block_count": null})", "block_count\" is missing"},
           Refusal{R"({"llama.context_length": -1})", "context_length"},
           Refusal{R"({"llama.attention.head_count_kv": [1, 1]})", "head_count_kv"},
           Refusal{R"({"llama.feed_forward_length": [0]})", "feed_forward_length"},
           Refusal{R"({"llama.rope.dimension_count": 5})", "head of 5"},
           Refusal{R"({"llama.rope.dimension_count": 16})", "dimension_count"},
           Refusal{R"({"llama.nextn_predict_layers": 1})", "nextn_predict_layers"},
       }) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"model.gguf", phrase}, [&] { from_gguf(changes); })) << changes;
  }
}

}  // namespace
}  // namespace scoria::test
