// SmolLM3: Llama, but every fourth layer has no RoPE.
// Reference: transformers, modeling_smollm3.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

constexpr Key kHasRope{"no_rope_layers", "attention.rope_pattern"};  // despite its name, 1 stands for RoPE

Tensor layer(Tensor x, const Layer& w) {
  const Settings& settings = w.settings();
  const int period = settings.integer({"no_rope_layer_interval"}, 1, kMaxLayers).value_or(4);
  const bool rotates = settings.layer_flag(kHasRope, w.index).value_or(!w.ends_period(period));
  const bool usually_local = !rotates && settings.flag({"use_sliding_window"}) == true;
  Attention attention = read_attention(w);
  if (!rotates) attention.rope = std::nullopt;
  if (!listed_as_local(settings, w.index).value_or(usually_local)) attention.window = 0;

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
