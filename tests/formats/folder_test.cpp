#include <gtest/gtest.h>

#include "formats/generation_settings.hpp"
#include "formats/sample_files.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

class Folder : public testing::Test {
 protected:
  Folder() { folder_.write("config.json", llama_config().dump()); }

  testing::AssertionResult load_fails(ErrorKind kind, std::initializer_list<std::string_view> phrases) const {
    return fails_with(kind, phrases, [&] {
      const ModelFiles files(folder_.path());
      files.read_config();
      files.read_tensors();
    });
  }

  void write_shards() const {
    std::map<std::string, SampleTensors> shards;
    Json index;
    for (const auto& [name, tensor] : llama_safetensors()) {
      const char* shard = name.starts_with("model.layers") ? "first.safetensors" : "second.safetensors";
      shards[shard][name] = tensor;
      index["weight_map"][name] = shard;
    }
    for (const auto& [shard, tensors] : shards) folder_.write(shard, safetensors_bytes(tensors));
    folder_.write("model.safetensors.index.json", index.dump());
  }

  GenerationSettings settings(const char* generation_config) const {
    folder_.write("generation_config.json", generation_config);
    return read_generation_settings(ModelFiles(folder_.path()));
  }

  TemporaryFolder folder_;
};

TEST_F(Folder, ShardsLoadFromAnyOfItsPaths) {
  write_shards();
  folder_.write("consolidated.safetensors", safetensors_bytes({{"other", {{1}}}}));
  for (const char* name : {"", "config.json", "second.safetensors", "model.safetensors.index.json"}) {
    const ModelFiles files(folder_.path() / name);
    EXPECT_EQ(first_value(files, "layers.0.self_attn.k_proj.weight"), 500);
    EXPECT_EQ(first_value(files, "norm.weight"), 200);
  }
}

TEST_F(Folder, TheFileThatWasNamedIsTheOneLoaded) {
  SampleTensors tensors = llama_safetensors();
  folder_.write("model.safetensors", safetensors_bytes(tensors));
  tensors["model.norm.weight"].first = -1;
  const auto tuned = folder_.write("Tuned.SafeTensors", safetensors_bytes(tensors));
  EXPECT_EQ(first_value(ModelFiles(tuned), "norm.weight"), -1);
  EXPECT_EQ(first_value(ModelFiles(folder_.path()), "norm.weight"), 200);
}

TEST_F(Folder, ErrorsNameTheBadShard) {
  write_shards();
  folder_.write("second.safetensors", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {"second.safetensors", "Git LFS pointer"}));
  std::filesystem::remove(folder_.path() / "second.safetensors");
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {"second.safetensors", "missing"}));
  folder_.write("model.safetensors.index.json", R"({"weight_map": {"t": "../first.safetensors"}})");
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {"in the same folder"}));
}

TEST_F(Folder, SaysWhatIsMissing) {
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {"no .safetensors file"}));
  folder_.write("pytorch_model.bin", "PK");
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {"PyTorch"}));
  folder_.write("config.json", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(load_fails(ErrorKind::bad_file, {"config.json", "Git LFS pointer"}));
  std::filesystem::remove(folder_.path() / "config.json");
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {"no config.json"}));
  folder_.write("q4.gguf", "GGUF");
  EXPECT_TRUE(load_fails(ErrorKind::not_found, {"q4.gguf"}));
}

TEST_F(Folder, OpensWithNoWeightsAndAnyArchitecture) {
  folder_.write("config.json", "\xEF\xBB\xBF{\"model_type\": \"novel\",\r\n \"eos_token_id\": 7}");
  const ModelFiles files(folder_.path());
  EXPECT_EQ(files.read_config().string("model_type"), "novel");
  EXPECT_FALSE(files.read_json("tokenizer.json"));
  EXPECT_EQ(read_generation_settings(files).eos_ids, std::vector<TokenId>{7});
}

TEST_F(Folder, PythonsNonFiniteNumbersFailOnlyWhereTheyAreRead) {
  folder_.write("config.json", R"({"text": "\" NaN \\", "limit": [-Infinity, Infinity], "eps": NaN, "size": 3})");
  const JsonFields config = ModelFiles(folder_.path()).read_config();
  EXPECT_EQ(config.string("text"), "\" NaN \\");
  EXPECT_EQ(config.integer("size"), 3);
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"eps", "NaN", "a number"}, [&] { config.number("eps"); }));
}

TEST_F(Folder, EveryTruncationIsCalledCutOff) {
  const std::string whole = safetensors_bytes({{"t", {{2, 3}}}, {"u", {{3}}}});
  for (std::size_t size = 1; size < whole.size(); ++size) {
    folder_.write("model.safetensors", whole.substr(0, size));
    ASSERT_TRUE(load_fails(ErrorKind::bad_file, {"model.safetensors", "cut off"})) << size;
  }
}

TEST_F(Folder, RefusesImpossibleHeaders) {
  const std::pair<std::string, const char*> cases[] = {
      {R"({"t": {"dtype": "F32", "shape": [3], "data_offsets": [0, 8]}})", "8 bytes for 3"},
      {R"({"t": {"dtype": "F32", "shape": [2], "data_offsets": [8, 0]}})", "no valid offsets"},
      {R"({"t": {"dtype": "F32", "shape": [2], "data_offsets": [-8, 0]}})", "no valid offsets"},
      {R"({"t": {"dtype": "F32", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}})", "impossible shape"},
      {R"({"t": {"dtype": "F32", "shape": [-1, -2], "data_offsets": [0, 8]}})", "impossible shape"},
      {R"({"t": {"dtype": "F32", "data_offsets": [0, 4]}})", "no valid shape"},
      {R"({"t": {"dtype": "\u001b", "shape": [], "data_offsets": [0, 4]}})", "no valid dtype"},
      {R"({"t": {"dtype": "U8", "shape": [4], "data_offsets": [0, 4]},
           "u": {"dtype": "U8", "shape": [4], "data_offsets": [3, 7]}})",
       "overlaps"},
      {R"({"t": 1})", "JSON object"},
      {R"({"t" 1})", "not valid JSON"},
  };
  for (const auto& [header, phrase] : cases) {
    folder_.write("model.safetensors", bytes_of<std::uint64_t>(header.size()) + header + std::string(16, '\0'));
    EXPECT_TRUE(load_fails(ErrorKind::bad_file, {"model.safetensors", phrase}));
  }
}

TEST_F(Folder, EosIdsAreTheUnionOfAllSources) {
  folder_.write("config.json", R"({"eos_token_id": 2, "text_config": {"eos_token_id": [4, -1]}})");
  EXPECT_EQ(settings(R"({"eos_token_id": [9, 2]})").eos_ids, (std::vector<TokenId>{2, 4, 9}));
}

TEST_F(Folder, SuppressedTokensComeFromTheGenerationConfig) {
  EXPECT_EQ(settings(R"({"suppress_tokens": [258883, 258882]})").suppressed_ids,
            (std::vector<TokenId>{258882, 258883}));
  EXPECT_TRUE(settings(R"({"suppress_tokens": null})").suppressed_ids.empty());
}

TEST_F(Folder, SamplingDefaultsAreTransformers) {
  EXPECT_FALSE(read_generation_settings(ModelFiles(folder_.path())).sampling.temperature);
  EXPECT_EQ(settings(R"({"temperature": 0.7})").sampling.temperature, 0.0F);

  const SamplingDefaults plain = settings(R"({"do_sample": true, "top_p": null})").sampling;
  EXPECT_EQ(plain.temperature, 1.0F);
  EXPECT_EQ(plain.top_k, 50);
  EXPECT_EQ(plain.top_p, 1.0F);

  const auto full = settings(R"({"do_sample": true, "temperature": 0.6, "top_k": -1, "repetition_penalty": 1.1})");
  EXPECT_EQ(full.sampling.temperature, 0.6F);
  EXPECT_EQ(full.sampling.top_k, 0);
  EXPECT_EQ(full.sampling.repeat_penalty, 1.1F);
  EXPECT_EQ(full.sampling.penalty_length, -1);
  EXPECT_TRUE(
      fails_with(ErrorKind::bad_file, {"generation_config.json", "top_p"}, [&] { settings(R"({"top_p": 9})"); }));
}

TEST(GenerationSettings, ComeFromGgufKeys) {
  const TemporaryFolder folder;
  const Json metadata{{"tokenizer.ggml.suppress_tokens", {9, 2, 5}},
                      {"general.sampling.temp", 0.5},
                      {"general.sampling.penalty_last_n", 32}};
  const auto settings = read_generation_settings(ModelFiles(folder.write("m.gguf", gguf_bytes(metadata, {}))));
  EXPECT_EQ(settings.suppressed_ids, (std::vector<TokenId>{2, 5, 9}));
  EXPECT_EQ(settings.sampling.temperature, 0.5F);
  EXPECT_EQ(settings.sampling.penalty_length, 32);
  EXPECT_FALSE(settings.sampling.top_k);
}

}  // namespace
}  // namespace scoria::test
