// A checkpoint folder with random weights and a tokenizer of bytes.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "base/token.hpp"
#include "models/checkpoint.hpp"
#include "support/temporary_folder.hpp"

namespace scoria::test {

class TinyModel {
 public:
  // Ids below 256 are bytes. The rest are control tokens, except the last two, which only the embedding has.
  static constexpr TokenId kBos = 256;
  static constexpr TokenId kEos = 257;
  static constexpr TokenId kTurnStart = 258;
  static constexpr TokenId kTurnEnd = 259;
  static constexpr int kVocabulary = 262;
  static constexpr int kLayers = 3;
  static constexpr int kWidth = 32;
  static constexpr int kHeadDim = 8;

  struct Options {
    std::string type = "llama";  // or "mistral", "gpt2" or "qwen3_5_text"
    int context = 2048;
    int window = 0;           // of Mistral
    std::string eos = "257";  // in config.json
  };

  TinyModel() : TinyModel(Options{}) {}

  explicit TinyModel(const Options& options) {
    if (options.type == "gpt2") {
      write_gpt2(options);
    } else if (options.type == "qwen3_5_text") {
      write_hybrid(options);
    } else {
      write_llama(options);
    }
    write_tensors();
    write_tokenizer();
  }

  const std::filesystem::path& path() const { return folder_.path(); }
  Checkpoint checkpoint() const { return Checkpoint(ModelFiles(path())); }

  void write(const std::string& name, const std::string& bytes) const { folder_.write(name, bytes); }

 private:
  void add(const std::string& name, std::vector<int> shape) {
    const std::size_t begin = numbers_.size();
    const bool is_scale = shape.size() == 1 && name.ends_with("weight");
    std::normal_distribution<float> draw(is_scale ? 1.0F : 0.0F, 0.3F);
    for (int i = 0; i < shape.front() * (shape.size() == 2 ? shape.back() : 1); ++i) numbers_.push_back(draw(random_));
    entries_.push_back(fmt::format(R"("{}":{{"dtype":"F32","shape":{},"data_offsets":[{},{}]}})", name, shape,
                                   begin * sizeof(float), numbers_.size() * sizeof(float)));
  }

  void write_llama(const Options& options) {
    write("config.json", fmt::format(R"({{"model_type":"{}","vocab_size":{},"hidden_size":32,"intermediate_size":48,
            "num_hidden_layers":{},"num_attention_heads":4,"num_key_value_heads":2,"max_position_embeddings":{},
            "rope_theta":10000,"tie_word_embeddings":false,"eos_token_id":{}{}}})",
                                     options.type, kVocabulary, kLayers, options.context, options.eos,
                                     options.window > 0 ? fmt::format(R"(,"sliding_window":{})", options.window) : ""));
    add_decoder([&](const std::string& layer) { add_attention(layer, kWidth); });
  }

  // Delta-net, attention, delta-net. The state decays slowly, so that a wrong one shows long after.
  void write_hybrid(const Options& options) {
    write("config.json", fmt::format(R"({{"model_type":"qwen3_5_text","vocab_size":{},"hidden_size":32,
            "intermediate_size":48,"num_hidden_layers":{},"num_attention_heads":4,"num_key_value_heads":2,"head_dim":8,
            "partial_rotary_factor":0.5,"full_attention_interval":2,"linear_num_key_heads":2,"linear_num_value_heads":4,
            "linear_key_head_dim":8,"linear_value_head_dim":8,"max_position_embeddings":{},"rope_theta":10000,
            "tie_word_embeddings":false,"eos_token_id":{}}})",
                                     kVocabulary, kLayers, options.context, options.eos));
    add_decoder([&](const std::string& layer) {
      if (!layer.ends_with(".1.")) return add_delta_net(layer + "linear_attn.");
      add_attention(layer, 2 * kWidth);  // queries and gates
      for (const char* norm : {"q_norm", "k_norm"}) add(layer + "self_attn." + norm + ".weight", {kHeadDim});
    });
  }

  template <typename AddMixer>
  void add_decoder(AddMixer add_mixer) {
    add("model.embed_tokens.weight", {kVocabulary, kWidth});
    add("model.norm.weight", {kWidth});
    add("lm_head.weight", {kVocabulary, kWidth});
    for (int index = 0; index < kLayers; ++index) {
      const std::string layer = fmt::format("model.layers.{}.", index);
      for (const char* norm : {"input_layernorm.weight", "post_attention_layernorm.weight"})
        add(layer + norm, {kWidth});
      add_mixer(layer);
      for (const char* up : {"mlp.gate_proj.weight", "mlp.up_proj.weight"}) add(layer + up, {48, kWidth});
      add(layer + "mlp.down_proj.weight", {kWidth, 48});
    }
  }

  void add_attention(const std::string& layer, int query_rows) {
    add(layer + "self_attn.q_proj.weight", {query_rows, kWidth});
    add(layer + "self_attn.o_proj.weight", {kWidth, kWidth});
    for (const char* part : {"k", "v"}) add(layer + "self_attn." + part + "_proj.weight", {2 * kHeadDim, kWidth});
  }

  void add_delta_net(const std::string& prefix) {
    constexpr int kHeads = 4;
    add(prefix + "in_proj_qkv.weight", {2 * kWidth, kWidth});
    add(prefix + "conv1d.weight", {2 * kWidth, 4});
    for (const char* square : {"in_proj_z.weight", "out_proj.weight"}) add(prefix + square, {kWidth, kWidth});
    for (const char* gate : {"in_proj_a.weight", "in_proj_b.weight"}) add(prefix + gate, {kHeads, kWidth});
    add(prefix + "norm.weight", {kHeadDim});
    add(prefix + "dt_bias", {kHeads});
    add(prefix + "A_log", {kHeads});
    std::fill_n(numbers_.rbegin(), kHeads, -4.0F);
  }

  void write_gpt2(const Options& options) {
    write("config.json", fmt::format(R"({{"model_type":"gpt2","vocab_size":{},"n_embd":32,"n_layer":{},"n_head":4,
            "n_positions":{},"eos_token_id":{}}})",
                                     kVocabulary, kLayers, options.context, options.eos));
    const auto add_biased = [&](const std::string& module, const std::vector<int>& shape) {
      add(module + ".weight", shape);
      add(module + ".bias", {shape.back()});
    };
    add("wte.weight", {kVocabulary, kWidth});
    add("wpe.weight", {options.context, kWidth});
    add_biased("ln_f", {kWidth});
    for (int layer = 0; layer < kLayers; ++layer) {
      const std::string prefix = fmt::format("h.{}.", layer);
      add_biased(prefix + "ln_1", {kWidth});
      add_biased(prefix + "attn.c_attn", {kWidth, 3 * kWidth});
      add_biased(prefix + "attn.c_proj", {kWidth, kWidth});
      add_biased(prefix + "ln_2", {kWidth});
      add_biased(prefix + "mlp.c_fc", {kWidth, 4 * kWidth});
      add_biased(prefix + "mlp.c_proj", {4 * kWidth, kWidth});
    }
  }

  void write_tensors() const {
    std::string header = fmt::format("{{{}}}", fmt::join(entries_, ","));
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const std::uint64_t size = header.size();
    write("model.safetensors",
          std::string(reinterpret_cast<const char*>(&size), sizeof size) + header +
              std::string(reinterpret_cast<const char*>(numbers_.data()), numbers_.size() * sizeof(float)));
  }

  // As in Llama 3, the template writes BOS, and the tokenizer adds one to plain text.
  void write_tokenizer() const {
    std::vector<std::string> bytes;
    bytes.reserve(256);
    for (int byte = 0; byte < 256; ++byte) bytes.push_back(fmt::format(R"("<0x{:02X}>":{})", byte, byte));
    write("tokenizer.json",
          fmt::format(R"({{"model":{{"type":"BPE","byte_fallback":true,"merges":[],"vocab":{{{}}}}},)",
                      fmt::join(bytes, ",")) +
              R"("added_tokens":[{"id":256,"content":"<s>","special":true},
        {"id":257,"content":"</s>","special":true}, {"id":258,"content":"<|im_start|>","special":true},
        {"id":259,"content":"<|im_end|>","special":true}],
      "decoder":{"type":"Sequence","decoders":[{"type":"Replace","pattern":{"String":"\u2581"},"content":" "},
        {"type":"ByteFallback"},{"type":"Fuse"}]},
      "post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"<s>"}},{"Sequence":{"id":"A"}}],
        "special_tokens":{"<s>":{"ids":[256]}}}})");
    write("tokenizer_config.json", R"({"bos_token":"<s>","eos_token":"<|im_end|>"})");
    write("chat_template.jinja",
          "{{ bos_token }}{% for m in messages %}{{ '<|im_start|>' + m.role + ':' + m.content + '<|im_end|>' }}"
          "{% endfor %}<|im_start|>assistant:");
  }

  TemporaryFolder folder_;
  std::mt19937 random_{1};
  std::vector<float> numbers_;
  std::vector<std::string> entries_;
};

}  // namespace scoria::test
