// Gemma 2 and 3: norms before and after each branch, GeGLU, and layers with a window between those without. Gemma 2
// caps its scores. Gemma 3 normalizes each query and key head instead, and rotates its local layers faster. Reference:
// transformers, modeling_gemma2.py and modeling_gemma3.py.
#include <array>
#include <cmath>

#include "formats/conversions.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {

int gemma::published_score_scalar(const Settings& settings, Generation generation) {
  const Attention attention = read_attention(settings, 0);
  return settings.layers() == generation.layers_of_27b ? settings.size(kWidth) / attention.heads : attention.head_dim;
}

namespace {

using namespace gemma;

Attention gemma_attention(const Layer& w, Generation generation) {
  const Settings& settings = w.settings();
  const double scalar = settings.multiplier(kScoreScalar).value_or(published_score_scalar(settings, generation));
  Attention attention = read_attention(w);
  attention.scale = static_cast<float>(1 / std::sqrt(scalar));
  if (!is_local_by_period(settings, w.index, generation.period)) attention.window = 0;
  return attention;
}

Tensor sandwich_layer(Tensor x, const Layer& w, const Attention& attention) {
  x = x + rms_norm(self_attention(rms_norm(x, w, "attn_norm"), w, attention), w, "post_attention_norm");
  return x + rms_norm(gated_mlp(rms_norm(x, w, "ffn_norm"), w, gelu, ffn_width(w)), w, "post_ffw_norm");
}

Tensor gemma2_layer(Tensor x, const Layer& w) {
  Attention attention = gemma_attention(w, kSecond);
  attention.cap = read_cap(w.settings(), kScoreCap);
  return sandwich_layer(x, w, attention);
}

Tensor gemma3_layer(Tensor x, const Layer& w) {
  Attention attention = gemma_attention(w, kThird);
  attention.qk_norm = QkNorm::per_head;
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
