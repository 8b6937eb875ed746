#include <gtest/gtest.h>

#include "formats/sample_files.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

bool is_tied(const Checkpoint& checkpoint) {
  const ModelConfig& config = checkpoint.config();
  return checkpoint.matrix("output.weight", config.vocab_size, config.width).data ==
         checkpoint.matrix("token_embd.weight", config.vocab_size, config.width).data;
}

SampleTensors plus(SampleTensors tensors, const SampleTensors& more) {
  for (const auto& [name, tensor] : more) tensors[name] = tensor;
  return tensors;
}

SampleTensors gpt2_safetensors(const std::string& prefix) {
  constexpr std::uint64_t kWidth = 20;
  SampleTensors tensors{{prefix + "wte.weight", {{5, kWidth}}},
                        {prefix + "wpe.weight", {{6, kWidth}}},
                        {prefix + "h.0.attn.bias", {{1, 1, 6, 6}}},
                        {prefix + "h.0.attn.masked_bias", {}}};
  const auto add = [&](const char* module, const std::vector<std::uint64_t>& shape) {
    tensors[prefix + module + ".weight"] = {shape};
    tensors[prefix + module + ".bias"] = {{shape.back()}};
  };
  for (const char* norm : {"ln_f", "h.0.ln_1", "h.0.ln_2"}) add(norm, {kWidth});
  add("h.0.attn.c_attn", {kWidth, 3 * kWidth});
  add("h.0.attn.c_proj", {kWidth, kWidth});
  add("h.0.mlp.c_fc", {kWidth, 4 * kWidth});
  add("h.0.mlp.c_proj", {4 * kWidth, kWidth});
  return tensors;
}

// Some published GPT-2 configs have an intermediate_size, which transformers does not read.
Json gpt2_config() {
  return Json::parse(R"({"model_type": "gpt2", "vocab_size": 5, "n_positions": 6, "n_layer": 1, "n_embd": 20,
                         "n_head": 5, "intermediate_size": 37})");
}

TEST(Checkpoint, HasGgufNamesForBothKindsOfFile) {
  for (const Checkpoint& checkpoint :
       {load_folder(llama_config(), llama_safetensors()), load_gguf(llama_metadata(), llama_gguf_tensors())}) {
    for (const auto& [name, tensor] : llama_gguf_tensors()) {
      const auto rows = tensor.shape.size() == 2 ? tensor.shape[0] : 1;
      EXPECT_EQ(checkpoint.matrix(name, rows, tensor.shape.back()).decode()[0], tensor.first) << name;
    }
    EXPECT_FALSE(checkpoint.optional_vector("blk.0.attn_q.bias", 8));
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"4 rows of 8", "8 of 4"},
                           [&] { checkpoint.matrix("blk.0.attn_k.weight", 8, 4); }));
  }
}

TEST(Checkpoint, TiesEmbeddingsByConfigAndTensorsTogether) {
  const Json tied = llama_config();
  const Json untied = with(tied, R"({"tie_word_embeddings": false})");
  Json unstated = tied;
  unstated.erase("tie_word_embeddings");
  const SampleTensors headless = llama_safetensors();
  const SampleTensors own_head = plus(headless, {{"lm_head.weight", {{5, 8}, -1}}});
  SampleTensors copied_head = plus(headless, {{"lm_head.weight", headless.at("model.embed_tokens.weight")}});

  EXPECT_TRUE(is_tied(load_folder(tied, headless)));
  EXPECT_TRUE(is_tied(load_folder(tied, copied_head)));
  for (const Json& config : {tied, untied, unstated}) {
    EXPECT_EQ(load_folder(config, own_head).matrix("output.weight", 5, 8).decode()[0], -1);
  }
  for (const Json& config : {untied, unstated}) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"lm_head.weight", "tie_word_embeddings"},
                           [&] { load_folder(config, headless); }));
  }
  copied_head.erase("model.embed_tokens.weight");
  EXPECT_TRUE(is_tied(load_folder(tied, copied_head)));
  EXPECT_TRUE(is_tied(load_folder(gpt2_config(), gpt2_safetensors(""))));
  EXPECT_TRUE(is_tied(load_gguf(llama_metadata(), llama_gguf_tensors())));
  EXPECT_FALSE(is_tied(load_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{"output.weight", {{5, 8}}}}))));
}

TEST(Checkpoint, TransposesGpt2sProjectionsOnce) {
  for (const char* prefix : {"", "transformer."}) {
    const Checkpoint checkpoint = load_folder(gpt2_config(), gpt2_safetensors(prefix));
    EXPECT_EQ(checkpoint.config().ffn_width, 80);
    EXPECT_TRUE(checkpoint.config().rope.inverse_frequencies.empty());
    const Weight qkv = checkpoint.matrix("blk.0.attn_qkv.weight", 60, 20);
    EXPECT_EQ(qkv.data, checkpoint.matrix("blk.0.attn_qkv.weight", 60, 20).data);
    const std::vector<float> values = qkv.decode();
    for (int out = 0; out < 60; ++out) {
      for (int in = 0; in < 20; ++in) ASSERT_EQ(values[out * 20 + in], in * 60 + out);
    }
  }
}

TEST(Checkpoint, Gpt2MayLeaveScoresUnscaled) {
  EXPECT_EQ(load_folder(gpt2_config(), gpt2_safetensors("")).config().attention_scale, 0.5F);
  const Json unscaled = with(gpt2_config(), R"({"scale_attn_weights": false})");
  EXPECT_EQ(load_folder(unscaled, gpt2_safetensors("")).config().attention_scale, 1);
}

TEST(Checkpoint, BiasesAgreeWithTheConfig) {
  const Json config = with(llama_config(), R"({"mlp_bias": true})");
  const SampleTensors biased = plus(llama_safetensors(), {{"model.layers.0.mlp.gate_proj.bias", {{12}, 7}},
                                                          {"model.layers.0.mlp.up_proj.bias", {{12}}},
                                                          {"model.layers.0.mlp.down_proj.bias", {{8}}}});
  EXPECT_EQ(load_folder(config, biased).optional_vector("blk.0.ffn_gate.bias", 12).value().decode()[0], 7);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"gate_proj.bias"}, [&] { load_folder(config, llama_safetensors()); }));
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"down_proj.bias"}, [&] { load_folder(llama_config(), biased); }));

  const Checkpoint gguf = load_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{"blk.0.attn_k.bias", {{4}, 7}}}));
  EXPECT_EQ(gguf.optional_vector("blk.0.attn_k.bias", 4).value().decode()[0], 7);
}

TEST(Checkpoint, FindsTheTextPartOfAMultimodalModel) {
  const Json config{{"model_type", "llava"}, {"text_config", llama_config()}};
  for (const char* prefix : {"language_model.model.", "model.language_model."}) {
    SampleTensors tensors{{"vision_tower.patch.weight", {{2}}}};
    for (const auto& [name, tensor] : llama_safetensors()) tensors[prefix + name.substr(name.find('.') + 1)] = tensor;
    EXPECT_EQ(load_folder(config, tensors).vector("output_norm.weight", 8).decode()[0], 200);
  }
}

TEST(Checkpoint, IgnoresNoTensorThatCouldMatter) {
  for (const char* name : {"blk.0.attn_q_norm.weight", "blk.1.attn_norm.weight", "blk.0.attn_norm.bias"}) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {name},
                           [&] { load_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{name, {{8}}}})); }));
  }
  const SampleTensors buffer{{"model.layers.0.self_attn.rotary_emb.inv_freq", {{2}}}};
  EXPECT_NO_THROW(load_folder(llama_config(), plus(llama_safetensors(), buffer)));
}

TEST(Checkpoint, NamesWhatIsMissing) {
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"no weights"}, [] { load_gguf(llama_metadata(), {}); }));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"layers.1.input_layernorm.weight"}, [] {
    load_folder(with(llama_config(), R"({"num_hidden_layers": 2})"), llama_safetensors());
  }));
}

TEST(Checkpoint, NamesATypeThatItCannotRun) {
  for (const auto& [id, name] : {std::pair{6U, "Q5_0"}, {23U, "IQ4_XS"}, {999U, "unknown(999)"}}) {
    const SampleTensors tensors = plus(llama_gguf_tensors(), {{"blk.0.ffn_up.weight", {{1, 256}, 0, id}}});
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"blk.0.ffn_up.weight", name, "Q4_K"},
                           [&] { load_gguf(llama_metadata(), tensors); }));
  }
}

}  // namespace
}  // namespace scoria::test
