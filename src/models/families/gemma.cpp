// Gemma 2 and 3: norms before and after each branch, GeGLU, and layers with a window between those without. Gemma 2
// caps its scores. Gemma 3 normalizes each query and key head instead, and rotates its local layers faster. Reference:
// transformers, modeling_gemma2.py and modeling_gemma3.py.
#include <array>
#include <cmath>

#include "formats/conversions.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

constexpr Key kScoreCap{"attn_logit_softcapping", "attn_logit_softcapping"};

// GGUF leaves the scalar out. It is the size of a head in all models but the 27B ones, which their depth gives away.
float score_scale(const Layer& w, const Attention& attention, int layers_of_27b) {
  const ModelConfig& c = w.config();
  const int published = c.layers == layers_of_27b ? c.width / attention.heads : attention.head_dim;
  return static_cast<float>(1 / std::sqrt(w.settings().multiplier({"query_pre_attn_scalar"}).value_or(published)));
}

Tensor sandwich_layer(Tensor x, const Layer& w, const Attention& attention) {
  x = x + rms_norm(self_attention(rms_norm(x, w, "attn_norm"), w, attention), w, "post_attention_norm");
  return x + rms_norm(gated_mlp(rms_norm(x, w, "ffn_norm"), w, gelu, ffn_width(w)), w, "post_ffw_norm");
}

Tensor gemma2_layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  attention.scale = score_scale(w, attention, 46);
  attention.cap = read_cap(w.settings(), kScoreCap);
  if (!listed_as_local(w.settings(), w.index).value_or(!w.ends_period(2))) attention.window = 0;
  return sandwich_layer(x, w, attention);
}

Tensor gemma3_layer(Tensor x, const Layer& w) {
  const int period = w.settings().integer({"sliding_window_pattern"}, 1, kMaxLayers).value_or(6);
  Attention attention = read_attention(w);
  attention.scale = score_scale(w, attention, 62);
  attention.qk_norm = QkNorm::per_head;
  if (!listed_as_local(w.settings(), w.index).value_or(!w.ends_period(period))) attention.window = 0;
  attention.rope = attention.window > 0 ? RopeKind::local : RopeKind::global;
  return sandwich_layer(x, w, attention);
}

constexpr auto kGemma2Variants = std::to_array<Variant>({
    {"gemma2", "gemma2", R"({
        "vocab_size": 256000, "max_position_embeddings": 8192, "num_hidden_layers": 26, "hidden_size": 2304,
        "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "rms_norm_eps": 1e-6, "tie_word_embeddings": true, "attention_bias": false, "query_pre_attn_scalar": 256,
        "sliding_window": 4096, "layer_types": null, "attn_logit_softcapping": 50, "final_logit_softcapping": 30})"},
});

constexpr auto kGemma3Variants = std::to_array<Variant>({
    {"gemma3_text", "gemma3", R"({
        "vocab_size": 262208, "max_position_embeddings": 131072, "num_hidden_layers": 26, "hidden_size": 2304,
        "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "rms_norm_eps": 1e-6, "tie_word_embeddings": true, "attention_bias": false, "query_pre_attn_scalar": 256,
        "sliding_window": 4096, "sliding_window_pattern": null, "layer_types": null, "rope_theta": 1e6,
        "rope_local_base_freq": 1e4, "final_logit_softcapping": null})"},
});

constexpr std::string_view kAccepted =
    R"({"hidden_activation": ["gelu_pytorch_tanh", "gelu_new"], "use_bidirectional_attention": [false]})";

constexpr auto kModules = std::to_array<Module>({
    {"output_norm", "norm", {}, plus_one},
    {"attn_norm", "input_layernorm", {}, plus_one},
    {"attn_q_norm", "self_attn.q_norm", {}, plus_one},
    {"attn_k_norm", "self_attn.k_norm", {}, plus_one},
    {"post_attention_norm", "post_attention_layernorm", {}, plus_one},
    {"ffn_norm", "pre_feedforward_layernorm", {}, plus_one},
    {"post_ffw_norm", "post_feedforward_layernorm", {}, plus_one},
});

}  // namespace

extern const Family kGemma2{
    .files = {.variants = kGemma2Variants,
              .accepted = kAccepted,
              .gguf_settings = R"({"attention.sliding_window": 4096, "attention.sliding_window_pattern": null,
                                   "attn_logit_softcapping": 50, "final_logit_softcapping": 30})",
              .modules = kModules},
    .embed = scaled_embedding,
    .layer = gemma2_layer,
    .head = capped_head,
};

extern const Family kGemma3{
    .files = {.variants = kGemma3Variants,
              .accepted = kAccepted,
              .gguf_settings = R"({"attention.sliding_window": 0, "attention.sliding_window_pattern": null,
                                   "final_logit_softcapping": 0})",
              .modules = kModules},
    .embed = scaled_embedding,
    .layer = gemma3_layer,
    .head = capped_head,
};

}  // namespace scoria::models
