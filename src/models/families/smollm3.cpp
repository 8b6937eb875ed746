// SmolLM3: Llama, but every fourth layer has no RoPE.
// Reference: transformers, modeling_smollm3.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {

bool smollm3::rotates(const Settings& settings, int layer) {
  constexpr Key kHasRope{"no_rope_layers", "attention.rope_pattern"};  // despite its name, 1 stands for RoPE
  const int period = settings.integer({"no_rope_layer_interval"}, 1, kMaxLayers).value_or(kPeriod);
  return settings.layer_flag(kHasRope, layer).value_or((layer + 1) % period != 0);
}

bool smollm3::is_local(const Settings& settings, int layer) {
  const bool usually = !rotates(settings, layer) && settings.flag({"use_sliding_window"}) == true;
  return listed_as_local(settings, layer).value_or(usually);
}

namespace {

Tensor layer(Tensor x, const Layer& w) {
  Attention attention = read_attention(w);
  if (!smollm3::rotates(w.settings(), w.index)) attention.rope = std::nullopt;
  if (!smollm3::is_local(w.settings(), w.index)) attention.window = 0;

  x = x + self_attention(rms_norm(x, w, "attn_norm"), w, attention);
  return x + swiglu_mlp(rms_norm(x, w, "ffn_norm"), w);
}

constexpr auto kVariants = std::to_array<Variant>({
    {"smollm3", "smollm3", R"({
        "vocab_size": 128256, "max_position_embeddings": 32768, "num_hidden_layers": 36, "hidden_size": 2048,
        "intermediate_size": 11008, "num_attention_heads": 16, "num_key_value_heads": 4, "rms_norm_eps": 1e-6,
        "rope_theta": 2e6, "tie_word_embeddings": true, "attention_bias": false, "mlp_bias": false,
        "no_rope_layers": null, "no_rope_layer_interval": 4, "use_sliding_window": false, "sliding_window": null,
        "layer_types": null})"},
});

}  // namespace

extern const Family kSmolLm3{
    .files = {.variants = kVariants, .gguf_permutes_heads = true},
    .embed = token_embedding,
    .layer = layer,
    .head = normed_head,
};

}  // namespace scoria::models
