// Gemma 4: Gemma 3's sandwich norms and local layers, with larger heads in the global ones, unscaled scores and
// normalized values. E2B and E4B give each layer an embedding of its own, and their last layers borrow the cache of
// earlier ones. 26B-A4B has a mixture of experts beside each MLP.
// Reference: transformers, modeling_gemma4.py.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/json.hpp"
#include "formats/checked_numbers.hpp"
#include "formats/diagnosis.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"
#include "models/family_settings.hpp"

namespace scoria::models {

bool gemma4::is_local(const Settings& settings, int layer) {
  // transformers makes the last layer global, whatever the list says.
  if (!settings.from_gguf() && layer == settings.layers() - 1) return false;
  return is_local_by_period(settings, layer, 6);
}

namespace {

using namespace gemma4;

constexpr Key kSideVocabSize{"vocab_size_per_layer_input"};
constexpr Key kKeysAreValues{"attention_k_eq_v"};
constexpr Key kLayerOverrides{"per_layer_config"};

int first_borrowing_layer(const Settings& settings) {
  return settings.layers() - settings.integer(kBorrowingLayers, 0, settings.layers() - 1).value_or(0);
}

// The last layer of the same kind that has a cache of its own.
int lender_of(const Layer& w) {
  const Settings& settings = w.settings();
  for (int layer = first_borrowing_layer(settings) - 1; layer >= 0; --layer) {
    if (is_local(settings, layer) == is_local(settings, w.index)) return layer;
  }
  settings.fail_inconsistent(fmt::format("layer {} has no earlier layer of its kind to share a cache with", w.index));
}

// Later releases of transformers list the layers whose heads differ, by their numbers with zeros in front.
void apply_overrides(const JsonFields& overrides, int layer, Attention& attention) {
  for (int digits = 1; digits <= 4; ++digits) {
    const auto own = overrides.object(fmt::format("{:0{}}", layer, digits));
    if (!own) continue;
    for (const auto& [key, value] : own->json().items()) {
      if (key == "head_dim" || key == "num_key_value_heads") continue;
      fail_unimplemented(own->origin(), kLayerOverrides.json, describe(own->json()));
    }
    attention.head_dim = integer_in(*own, "head_dim", 1, kMaxHeadDim).value_or(attention.head_dim);
    attention.kv_heads = integer_in(*own, "num_key_value_heads", 1, kMaxHeads).value_or(attention.kv_heads);
  }
}

// The usual keys describe the global layers in GGUF, and the local ones in config.json.
void resize_heads(const Layer& w, bool local, Attention& attention) {
  const Settings& settings = w.settings();
  if (settings.from_gguf()) {
    if (local) attention.head_dim = settings.size({.gguf = "attention.key_length_swa"}, kMaxHeadDim);
  } else if (const auto overrides = settings.fields().object(kLayerOverrides.json)) {
    apply_overrides(*overrides, w.index, attention);
  } else if (!local) {
    attention.head_dim = settings.size({"global_head_dim"}, kMaxHeadDim);
    const auto kv_heads = settings.integer({"num_global_key_value_heads"}, 1, kMaxHeads);
    if (kv_heads && settings.flag(kKeysAreValues) == true) attention.kv_heads = *kv_heads;
  }
}

Attention gemma4_attention(const Layer& w) {
  const bool local = is_local(w.settings(), w.index);
  Attention attention = read_attention(w);
  resize_heads(w, local, attention);
  attention.scale = 1;
  attention.qk_norm = QkNorm::per_head;
  attention.rope = local ? RopeKind::local : RopeKind::global;
  if (!local) attention.window = 0;
  return attention;
}

bool keys_are_values(const Layer& w) {
  if (w.settings().from_gguf()) return !w.has("attn_v") && !w.has("attn_qkv");
  return w.settings().flag(kKeysAreValues) == true && !is_local(w.settings(), w.index);
}

std::array<Tensor, 3> project_qkv(Tensor x, const Layer& w, const Attention& attention) {
  if (!keys_are_values(w)) {
    const QkvWeights qkv = read_qkv(w, attention.query_width(), attention.kv_width());
    return {qkv.q(x), qkv.k(x), qkv.v(x)};
  }
  const Tensor q = project(x, w, "attn_q", attention.query_width());
  const Tensor k = project(x, w, "attn_k", attention.kv_width());
  return {q, k, k};
}

Tensor attend_own_cache(Tensor x, const Layer& w, const Attention& attention) {
  auto [q, k, v] = project_qkv(x, w, attention);
  q = prepare_queries(q, w, attention);
  k = prepare_keys(k, w, attention);
  v = normalize(v, plain_rms(w, attention.head_dim));
  return causal_attention(q, k, v, options_for(w, attention));
}

Tensor attend_borrowed_cache(Tensor x, const Layer& w, const Attention& attention) {
  for (const char* module : {"attn_k", "attn_v", "attn_k_norm"}) w.ignore(module);
  AttentionOptions options = options_for(w, attention);
  options.layer = lender_of(w);
  const Linear queries = w.has("attn_qkv") ? read_fused_qkv(w, attention.query_width(), attention.kv_width()).q
                                           : w.linear("attn_q", attention.query_width(), x.cols());
  return shared_attention(prepare_queries(queries(x), w, attention), options);
}

Tensor routed_experts(Tensor x, const Layer& w) {
  Mixture mixture = read_mixture(w);
  mixture.activation = Activation::gelu;
  mixture.expert_scales = w.tensor("ffn_down_exps.scale", 1, std::ssize(mixture.experts));

  Norm router_norm = plain_rms(w);
  router_norm.scale = w.tensor("ffn_gate_inp.scale", 1, x.cols());
  const Tensor scores = score_experts(normalize(x, router_norm), w) * static_cast<float>(1 / std::sqrt(x.cols()));
  return mix_experts(rms_norm(x, w, "pre_ffw_norm_2"), scores, std::move(mixture));
}

Tensor feed_forward(Tensor x, const Layer& w, bool borrows) {
  const int growth = borrows && w.settings().flag({"use_double_wide_mlp"}) == true ? 2 : 1;
  Tensor dense = gated_mlp(rms_norm(x, w, "ffn_norm"), w, gelu, growth * ffn_width(w));
  if (!w.settings().flag(kHasExperts).value_or(w.has("ffn_gate_inp"))) return dense;
  dense = rms_norm(dense, w, "post_ffw_norm_1");
  return dense + rms_norm(routed_experts(x, w), w, "post_ffw_norm_2");
}

// [tokens, layers * side width]: each layer's embedding of the token, blended with a projection of the usual one.
std::optional<Tensor> layer_embeddings(Graph& graph, const Weights& model) {
  const ModelConfig& c = model.config();
  const int side_width = model.settings().integer(kSideWidth, 0, kMaxWidth / c.layers).value_or(0);
  if (side_width == 0) return std::nullopt;
  const int cols = c.layers * side_width;
  const std::optional<int> stated = model.settings().integer(kSideVocabSize, c.vocab_size, kMaxVocabSize);
  const int rows = stated && !model.is_pruned() ? *stated : c.vocab_size;

  const Tensor own =
      embed_tokens(graph, model.matrix("per_layer_token_embd", rows, cols)) * static_cast<float>(std::sqrt(side_width));
  // The usual embedding's scale and this projection's cancel.
  const Tensor projected = project(token_embedding(graph, model), model, "per_layer_model_proj", cols);
  return (own + rms_norm(projected, model, "per_layer_proj_norm", side_width)) *
         static_cast<float>(1 / std::numbers::sqrt2);
}

Tensor gate_layer_embedding(Tensor x, const Layer& w) {
  const int side_width = w.side_input->cols() / w.config().layers;
  const Tensor own = columns(*w.side_input, w.index * side_width, side_width);
  return project(gelu(project(x, w, "inp_gate", side_width)) * own, w, "proj", x.cols());
}

Tensor layer(Tensor x, const Layer& w) {
  const bool borrows = w.index >= first_borrowing_layer(w.settings());
  const auto attend = borrows ? attend_borrowed_cache : attend_own_cache;

  const Tensor mixed = attend(rms_norm(x, w, "attn_norm"), w, gemma4_attention(w));
  x = x + rms_norm(project(mixed, w, "attn_output", x.cols()), w, "post_attention_norm");
  x = x + rms_norm(feed_forward(x, w, borrows), w, "post_ffw_norm");
  if (w.side_input) x = x + rms_norm(gate_layer_embedding(x, w), w, "post_norm");
  return w.has("layer_output_scale") ? x * w.vector("layer_output_scale", 1).decode().front() : x;
}

constexpr auto kVariants = std::to_array<Variant>({
    {"gemma4_text", "gemma4", R"({
        "vocab_size": 262144, "max_position_embeddings": 131072, "num_hidden_layers": 30, "hidden_size": 2304,
        "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "global_head_dim": 512, "num_global_key_value_heads": null, "per_layer_config": null, "rms_norm_eps": 1e-6,
        "tie_word_embeddings": true, "attention_bias": false, "sliding_window": 512, "layer_types": null,
        "final_logit_softcapping": null, "attention_k_eq_v": false, "num_kv_shared_layers": 0,
        "use_double_wide_mlp": false, "vocab_size_per_layer_input": 262144, "hidden_size_per_layer_input": 256,
        "enable_moe_block": false, "num_experts": null, "top_k_experts": null, "moe_intermediate_size": null,
        "rope_parameters": {
          "sliding_attention": {"rope_theta": 1e4},
          "full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}}})"},
    {"gemma4_unified_text", "gemma4", R"({
        "vocab_size": 262144, "max_position_embeddings": 262144, "num_hidden_layers": 30, "hidden_size": 2304,
        "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
        "global_head_dim": 512, "num_global_key_value_heads": null, "per_layer_config": null, "rms_norm_eps": 1e-6,
        "tie_word_embeddings": true, "attention_bias": false, "sliding_window": 1024, "layer_types": null,
        "final_logit_softcapping": null, "attention_k_eq_v": false, "num_kv_shared_layers": 0,
        "use_double_wide_mlp": false,
        "rope_parameters": {
          "sliding_attention": {"rope_theta": 1e4},
          "full_attention": {"rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6}}})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"per_layer_token_embd", "embed_tokens_per_layer"},
    {"per_layer_model_proj", "per_layer_model_projection"},
    {"per_layer_proj_norm", "per_layer_projection_norm"},
    {"ffn_norm", "pre_feedforward_layernorm"},
    {"post_ffw_norm_1", "post_feedforward_layernorm_1"},
    {"pre_ffw_norm_2", "pre_feedforward_layernorm_2"},
    {"post_ffw_norm_2", "post_feedforward_layernorm_2"},
    {"ffn_gate_inp", "router.proj"},
    {"ffn_gate_inp.scale", "router.scale"},
    {"ffn_down_exps.scale", "router.per_expert_scale"},
    {"ffn_gate_up_exps.weight", "experts.gate_up_proj"},
    {"ffn_down_exps.weight", "experts.down_proj"},
    {"ffn_gate.#", "experts.#.gate_proj"},
    {"ffn_up.#", "experts.#.up_proj"},
    {"ffn_down.#", "experts.#.down_proj"},
    {"inp_gate", "per_layer_input_gate"},
    {"proj", "per_layer_projection"},
    {"post_norm", "post_per_layer_input_norm"},
    {"layer_output_scale.weight", "layer_scalar"},
});

constexpr auto kUnused =
    std::to_array<std::string_view>({"audio_tower.", "embed_audio.", "embed_vision.", "vision_embedder."});

}  // namespace

extern const Family kGemma4{
    .files = {.variants = kVariants,
              .accepted = R"({"hidden_activation": ["gelu_pytorch_tanh", "gelu_new"], "rope_scaling": [],
                              "use_bidirectional_attention": ["vision"]})",
              .gguf_settings = R"({"attention.sliding_window": 0, "attention.sliding_window_pattern": null,
                                   "attention.shared_kv_layers": 0, "final_logit_softcapping": 0, "expert_count": 0})",
              .modules = kModules,
              .unused = kUnused},
    .embed = scaled_embedding,
    .layer = layer,
    .head = capped_head,
    .side_input = layer_embeddings,
};

}  // namespace scoria::models
