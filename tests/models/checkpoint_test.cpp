#include <gtest/gtest.h>

#include "models/sample_models.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

Weight weight_of(const Checkpoint& checkpoint, const std::string& name) {
  constexpr std::string_view kLayer = "blk.0.";
  return checkpoint.weights().get(name.starts_with(kLayer) ? TensorName{0, name.substr(kLayer.size())}
                                                           : TensorName{.name = name});
}

bool is_tied(const Checkpoint& checkpoint) {
  return weight_of(checkpoint, "output.weight").data == weight_of(checkpoint, "token_embd.weight").data;
}

SampleTensors gpt2_safetensors(const std::string& prefix) {
  constexpr std::uint64_t kWidth = 24;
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
  return Json::parse(R"({"model_type": "gpt2", "vocab_size": 5, "n_positions": 6, "n_layer": 1, "n_embd": 24,
                         "n_head": 3, "intermediate_size": 37})");
}

TEST(Checkpoint, HasGgufNamesForBothKindsOfFile) {
  for (const Checkpoint& checkpoint :
       {open_folder(llama_config(), llama_safetensors()), open_gguf(llama_metadata(), llama_gguf_tensors())}) {
    for (const auto& [name, tensor] : llama_gguf_tensors()) {
      EXPECT_EQ(weight_of(checkpoint, name).decode()[0], tensor.first) << name;
    }
  }
}

TEST(Checkpoint, ShapesAgreeWithTheConfig) {
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"k_proj.weight", "8 rows of 16", "16 of 16"}, [] {
    load_folder(with(llama_config(), R"({"num_key_value_heads": 2})"), llama_safetensors());
  }));
}

TEST(Checkpoint, TiesEmbeddingsByConfigAndTensorsTogether) {
  const Json tied = llama_config();
  const Json untied = with(tied, R"({"tie_word_embeddings": false})");
  Json unstated = tied;
  unstated.erase("tie_word_embeddings");
  const SampleTensors headless = llama_safetensors();
  const SampleTensors own_head = plus(headless, {{"lm_head.weight", {{5, 16}, -1}}});
  SampleTensors copied_head = plus(headless, {{"lm_head.weight", headless.at("model.embed_tokens.weight")}});

  EXPECT_TRUE(is_tied(open_folder(tied, headless)));
  EXPECT_TRUE(is_tied(open_folder(tied, copied_head)));
  for (const Json& config : {tied, untied, unstated}) {
    EXPECT_EQ(weight_of(open_folder(config, own_head), "output.weight").decode()[0], -1);
  }
  for (const Json& config : {untied, unstated}) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"lm_head.weight", "tie_word_embeddings"},
                           [&] { load_folder(config, headless); }));
  }
  copied_head.erase("model.embed_tokens.weight");
  EXPECT_TRUE(is_tied(open_folder(tied, copied_head)));
  EXPECT_TRUE(is_tied(open_folder(gpt2_config(), gpt2_safetensors(""))));
  EXPECT_TRUE(is_tied(open_gguf(llama_metadata(), llama_gguf_tensors())));
  EXPECT_FALSE(is_tied(open_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{"output.weight", {{5, 16}}}}))));
}

TEST(Checkpoint, TransposesGpt2sProjections) {
  for (const char* prefix : {"", "transformer."}) {
    const Checkpoint checkpoint = open_folder(gpt2_config(), gpt2_safetensors(prefix));
    const std::vector<float> values = weight_of(checkpoint, "blk.0.attn_qkv.weight").decode();
    for (int out = 0; out < 72; ++out) {
      for (int in = 0; in < 24; ++in) ASSERT_EQ(values[out * 24 + in], in * 72 + out);
    }
  }
}

TEST(Checkpoint, Gpt2MayLeaveScoresUnscaled) {
  const auto scale = [](const Json& config) {
    return attention_of(load_folder(config, gpt2_safetensors(""), 6)).scale;
  };
  EXPECT_FLOAT_EQ(scale(gpt2_config()), 0.35355339F);
  EXPECT_EQ(scale(with(gpt2_config(), R"({"scale_attn_weights": false})")), 1);
}

TEST(Checkpoint, BiasesAgreeWithTheConfig) {
  const Json config = with(llama_config(), R"({"mlp_bias": true})");
  const SampleTensors biased = plus(llama_safetensors(), {{"model.layers.0.mlp.gate_proj.bias", {{12}, 7}},
                                                          {"model.layers.0.mlp.up_proj.bias", {{12}}},
                                                          {"model.layers.0.mlp.down_proj.bias", {{16}}}});
  EXPECT_EQ(open_folder(config, biased).weights().bias({0, "ffn_gate"}, 1, 12).value().decode()[0], 7);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"gate_proj.bias"}, [&] { load_folder(config, llama_safetensors()); }));
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"down_proj.bias"}, [&] { load_folder(llama_config(), biased); }));

  const Model gguf = load_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{"blk.0.attn_k.bias", {{8}, 7}}}));
  EXPECT_EQ(qkv_of(gguf).at(1).bias.value().decode()[0], 7);
}

TEST(Checkpoint, FindsTheTextPartOfAMultimodalModel) {
  const Json config{{"model_type", "llava"}, {"text_config", llama_config()}};
  for (const char* prefix : {"language_model.model.", "model.language_model."}) {
    SampleTensors tensors{{"vision_tower.patch.weight", {{2}}}};
    for (const auto& [name, tensor] : llama_safetensors()) tensors[prefix + name.substr(name.find('.') + 1)] = tensor;
    EXPECT_EQ(qkv_of(load_folder(config, tensors)).at(1).weight.decode()[0], 500);
  }
}

TEST(Checkpoint, IgnoresNoTensorThatCouldMatter) {
  for (const char* name : {"blk.0.attn_q_norm.weight", "blk.1.attn_norm.weight", "blk.0.attn_norm.bias"}) {
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {name},
                           [&] { load_gguf(llama_metadata(), plus(llama_gguf_tensors(), {{name, {{16}}}})); }));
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
  for (const auto& [id, name] : {std::pair{34U, "TQ1_0"}, {40U, "NVFP4"}, {999U, "unknown(999)"}}) {
    const SampleTensors tensors = plus(llama_gguf_tensors(), {{"blk.0.ffn_up.weight", {{1, 256}, 0, id}}});
    EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"blk.0.ffn_up.weight", name, "Q4_K"},
                           [&] { load_gguf(llama_metadata(), tensors); }));
  }
}

TEST(Checkpoint, NoDamagedByteGivesAWeightOutsideTheFile) {
  const TemporaryFolder folder;
  const std::string whole = gguf_bytes(llama_metadata(), llama_gguf_tensors());
  const std::size_t header_size = whole.find(bytes_of(500.0F));
  std::size_t refusals = 0;
  for (std::size_t i = 0; i < header_size; ++i) {
    for (const char damage : {'\x20', '\xFF'}) {
      std::string bytes = whole;
      bytes[i] ^= damage;
      try {
        const ModelFiles files(folder.write("model.gguf", bytes));
        for (const StoredTensor& tensor : files.read_tensors()) {
          ASSERT_LE(tensor.bytes.data() - tensor.file->bytes().data() + tensor.bytes.size(), bytes.size());
        }
        const Model model(Checkpoint(files), kSampleContext);
      } catch (const Error&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, header_size);
}

}  // namespace
}  // namespace scoria::test
