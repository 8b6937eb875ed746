// Qwen2 and 2.5 are Llama with biases on Q, K and V. Qwen3 drops those, normalizes each query and key head, and may
// have a mixture of experts in place of the MLP. Reference: transformers, modeling_qwen2.py, modeling_qwen3.py and
// modeling_qwen3_moe.py.
#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {

constexpr int kMaxInt = std::numeric_limits<int>::max();

// The window is opt-in, and spares the first layers.
bool qwen::is_local(const Settings& settings, int layer) {
  const int first_local = settings.integer({"max_window_layers"}, 0, kMaxInt).value_or(0);
  return listed_as_local(settings, layer).value_or(layer >= first_local) &&
         settings.flag({"use_sliding_window"}) == true;
}

namespace {

Attention qwen_attention(const Layer& w) {
  Attention attention = read_attention(w);
  if (!qwen::is_local(w.settings(), w.index)) attention.window = 0;
  return attention;
}

Tensor qwen2_layer(Tensor x, const Layer& w) {
  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, qwen_attention(w));
  return x + swiglu_mlp(rms_norm(x, w, "ffn_norm"), w);
}

bool has_experts(const Layer& w) {
  const Settings& settings = w.settings();
  const std::vector<std::int64_t> dense_layers = settings.fields().integers("mlp_only_layers");
  return count_experts(settings) > 0 && std::ranges::count(dense_layers, w.index) == 0 &&
         w.ends_period(settings.integer({"decoder_sparse_step"}, 1, kMaxInt).value_or(1));
}

Tensor feed_forward(Tensor x, const Layer& w) {
  if (!has_experts(w)) return swiglu_mlp(x, w);
  Mixture mixture = read_mixture(w);
  mixture.renormalize = w.settings().flag(qwen::kRenormalizes).value_or(false);
  const Tensor scores = score_experts(x, w);
  return mix_experts(x, scores, std::move(mixture));
}

Tensor qwen3_layer(Tensor x, const Layer& w) {
  Attention attention = qwen_attention(w);
  attention.qk_norm = QkNorm::per_head;

  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, attention);
  return x + feed_forward(rms_norm(x, w, "ffn_norm"), w);
}

constexpr auto kQwen2Variants = std::to_array<Variant>({
    {"qwen2", "qwen2", R"({
        "vocab_size": 151936, "max_position_embeddings": 32768, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 22016, "num_attention_heads": 32, "num_key_value_heads": 32, "rms_norm_eps": 1e-6,
        "use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28, "layer_types": null})"},
});

constexpr auto kQwen2Modules = std::to_array<Module>({
    {"attn_q", "self_attn.q_proj", kAlways},
    {"attn_k", "self_attn.k_proj", kAlways},
    {"attn_v", "self_attn.v_proj", kAlways},
});

constexpr auto kQwen3Variants = std::to_array<Variant>({
    {"qwen3", "qwen3", R"({
        "vocab_size": 151936, "max_position_embeddings": 32768, "num_hidden_layers": 32, "hidden_size": 4096,
        "intermediate_size": 22016, "num_attention_heads": 32, "num_key_value_heads": 32, "head_dim": 128,
        "rms_norm_eps": 1e-6, "attention_bias": false, "use_sliding_window": false, "sliding_window": 4096,
        "max_window_layers": 28, "layer_types": null})"},
    {"qwen3_moe", "qwen3moe", R"({
        "vocab_size": 151936, "max_position_embeddings": 32768, "num_hidden_layers": 24, "hidden_size": 2048,
        "intermediate_size": 6144, "num_attention_heads": 32, "num_key_value_heads": 4, "rms_norm_eps": 1e-6,
        "attention_bias": false, "use_sliding_window": false, "sliding_window": 4096, "num_experts": 128,
        "num_local_experts": null, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "norm_topk_prob": false,
        "decoder_sparse_step": 1, "mlp_only_layers": null})"},
});

}  // namespace

extern const Family kQwen2{
    .files = {.variants = kQwen2Variants, .modules = kQwen2Modules},
    .embed = token_embedding,
    .layer = qwen2_layer,
    .head = normed_head,
};

extern const Family kQwen3{
    .files = {.variants = kQwen3Variants, .gguf_settings = R"({"expert_count": 0, "expert_weights_norm": true})"},
    .embed = token_embedding,
    .layer = qwen3_layer,
    .head = normed_head,
};

}  // namespace scoria::models
