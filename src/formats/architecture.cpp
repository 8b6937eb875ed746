#include "formats/architecture.hpp"

#include <fmt/ranges.h>

#include <array>
#include <set>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

using enum Module::Bias;

constexpr auto kLlamaModel = std::to_array<Module>({{"token_embd", "embed_tokens"}, {"output_norm", "norm"}});
constexpr auto kLlamaLayer = std::to_array<Module>({
    {"attn_norm", "input_layernorm"},
    {"attn_q", "self_attn.q_proj", if_set, "attention_bias"},
    {"attn_k", "self_attn.k_proj", if_set, "attention_bias"},
    {"attn_v", "self_attn.v_proj", if_set, "attention_bias"},
    {"attn_output", "self_attn.o_proj", if_set, "attention_bias"},
    {"ffn_norm", "post_attention_layernorm"},
    {"ffn_gate", "mlp.gate_proj", if_set, "mlp_bias"},
    {"ffn_up", "mlp.up_proj", if_set, "mlp_bias"},
    {"ffn_down", "mlp.down_proj", if_set, "mlp_bias"},
});
constexpr TensorNames kLlamaTensors{kLlamaModel, "layers", kLlamaLayer};

constexpr auto kGpt2Model =
    std::to_array<Module>({{"token_embd", "wte"}, {"position_embd", "wpe"}, {"output_norm", "ln_f", always}});
constexpr auto kGpt2Layer = std::to_array<Module>({
    {.gguf = "attn_norm", .transformers = "ln_1", .bias = always},
    {.gguf = "attn_qkv", .transformers = "attn.c_attn", .bias = always, .conv1d = true},
    {.gguf = "attn_output", .transformers = "attn.c_proj", .bias = always, .conv1d = true},
    {.gguf = "ffn_norm", .transformers = "ln_2", .bias = always},
    {.gguf = "ffn_up", .transformers = "mlp.c_fc", .bias = always, .conv1d = true},
    {.gguf = "ffn_down", .transformers = "mlp.c_proj", .bias = always, .conv1d = true},
});

constexpr auto kArchitectures = std::to_array<Architecture>({
    {
        .model_type = "llama",
        .family = "llama",
        .tensors = kLlamaTensors,
        .gguf_pairing = RopeConfig::Pairing::adjacent,
        .settings = R"({"vocab_size": 32000, "max_position_embeddings": 2048, "num_hidden_layers": 32,
                        "hidden_size": 4096, "intermediate_size": 11008, "num_attention_heads": 32,
                        "num_key_value_heads": null, "head_dim": null, "rms_norm_eps": 1e-6, "rope_theta": 10000,
                        "attention_bias": false, "mlp_bias": false, "tie_word_embeddings": false})",
        .accepted = R"({"hidden_act": ["silu", "swish"]})",
    },
    {
        .model_type = "mistral",
        .family = "llama",
        .tensors = kLlamaTensors,
        .gguf_pairing = RopeConfig::Pairing::adjacent,
        .settings = R"({"vocab_size": 32000, "max_position_embeddings": 131072, "num_hidden_layers": 32,
                        "hidden_size": 4096, "intermediate_size": 14336, "num_attention_heads": 32,
                        "num_key_value_heads": 8, "head_dim": null, "rms_norm_eps": 1e-6, "rope_theta": 10000,
                        "sliding_window": 4096, "tie_word_embeddings": false})",
        .accepted = R"({"hidden_act": ["silu", "swish"], "layer_types": []})",
    },
    {
        .model_type = "gpt2",
        .family = "gpt2",
        .tensors = {kGpt2Model, "h", kGpt2Layer},
        .settings = R"({"vocab_size": 50257, "n_positions": 1024, "n_layer": 12, "n_embd": 768, "n_inner": null,
                        "n_head": 12, "max_position_embeddings": null, "num_hidden_layers": null, "hidden_size": null,
                        "num_attention_heads": null, "layer_norm_epsilon": 1e-5, "scale_attn_weights": true,
                        "tie_word_embeddings": true})",
        .accepted = R"({"activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
                        "scale_attn_by_inverse_layer_idx": [false], "add_cross_attention": [false]})",
    },
});

const Architecture& find(std::string_view Architecture::* column, std::string_view name, std::string_view origin) {
  std::set<std::string_view> known;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.*column == name) return architecture;
    known.insert(architecture.*column);
  }
  fail(ErrorKind::unsupported, "{} has the architecture {}, which scoria does not run. Use a model of one of: {}.",
       origin, in_quotes(name), fmt::join(known, ", "));
}

}  // namespace

const Architecture& architecture_of_model_type(std::string_view model_type, std::string_view origin) {
  return find(&Architecture::model_type, model_type, origin);
}

const Architecture& architecture_of_family(std::string_view family, std::string_view origin) {
  return find(&Architecture::family, family, origin);
}

}  // namespace scoria
