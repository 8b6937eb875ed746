// BERT: an encoder, whose tokens attend in both directions. LayerNorm after each sum, learned positions, and biases
// throughout. Reference: transformers, modeling_bert.py.
#include <array>

#include "models/attention.hpp"
#include "models/blocks.hpp"

namespace scoria::models {
namespace {

constexpr Key kCausal{"is_decoder", "attention.causal"};

// Only the second text of a pair has another token type than the first.
Tensor embed(Graph& graph, const Weights& model) {
  const ModelConfig& c = model.config();
  const Tensor tokens = token_embedding(graph, model) + model.first_row("token_types", c.width);
  const Tensor positions = embed_positions(graph, model.matrix("position_embd", c.context_length, c.width));
  return layer_norm(tokens + positions, model, "token_embd_norm");
}

Tensor layer(Tensor x, const Layer& w) {
  if (w.settings().flag(kCausal) == true) w.settings().refuse(kCausal);
  Attention attention = read_attention(w);
  attention.rope = std::nullopt;
  attention.bidirectional = true;

  x = layer_norm(x + self_attention(x, w, attention), w, "attn_output_norm");
  const Tensor hidden = erf_gelu(project(x, w, "ffn_up", ffn_width(w)));
  return layer_norm(x + project(hidden, w, "ffn_down", x.cols()), w, "layer_output_norm");
}

Tensor already_normed(Tensor x, const Weights& /*model*/) {
  return x;
}

constexpr auto kVariants = std::to_array<Variant>({
    {"bert", "bert", R"({
        "vocab_size": 30522, "max_position_embeddings": 512, "num_hidden_layers": 12, "hidden_size": 768,
        "intermediate_size": 3072, "num_attention_heads": 12, "layer_norm_eps": 1e-12, "is_decoder": false})"},
});

constexpr auto kModules = std::to_array<Module>({
    {"token_embd", "embeddings.word_embeddings"},
    {"token_types", "embeddings.token_type_embeddings"},
    {"position_embd", "embeddings.position_embeddings"},
    {"token_embd_norm", "embeddings.LayerNorm", kAlways},
    {"attn_q", "attention.self.query", kAlways},
    {"attn_k", "attention.self.key", kAlways},
    {"attn_v", "attention.self.value", kAlways},
    {"attn_output", "attention.output.dense", kAlways},
    {"attn_output_norm", "attention.output.LayerNorm", kAlways},
    {"ffn_up", "intermediate.dense", kAlways},
    {"ffn_down", "output.dense", kAlways},
    {"layer_output_norm", "output.LayerNorm", kAlways},
});

// The heads of pre-training, and a saved list of the positions.
constexpr auto kUnused = std::to_array<std::string_view>(
    {"pooler.", "cls.predictions.", "cls.seq_relationship.", "embeddings.position_ids"});

}  // namespace

extern const Family kBert{
    .files = {.variants = kVariants,
              .accepted = R"({"hidden_act": ["gelu"], "position_embedding_type": ["absolute"],
                              "add_cross_attention": [false]})",
              .gguf_settings = R"({"attention.causal": false})",
              .modules = kModules,
              .layers = "encoder.layer",
              .unused = kUnused},
    .embed = embed,
    .layer = layer,
    .head = nullptr,
    .last_norm = already_normed,
};

}  // namespace scoria::models
