// Attention, whole and in parts.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/rope_config.hpp"
#include "models/family.hpp"

namespace scoria::models {

inline constexpr Key kHeads{"num_attention_heads", "attention.head_count", "n_head"};
inline constexpr Key kKvHeads{"num_key_value_heads", "attention.head_count_kv"};
inline constexpr Key kHeadDim{"head_dim", "attention.key_length"};
inline constexpr Key kValueHeadDim{.gguf = "attention.value_length"};
inline constexpr Key kWindow{"sliding_window", "attention.sliding_window"};
inline constexpr Key kWindowPattern{.gguf = "attention.sliding_window_pattern"};

enum class QkNorm : std::uint8_t { none, per_head, whole };

// One layer's attention. A family takes what read_attention() gives, and changes what it does otherwise.
struct Attention {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  float scale = 0;
  int window = 0;  // 0 is none
  float cap = 0;   // 0 is none
  QkNorm qk_norm = QkNorm::none;
  std::optional<RopeKind> rope = RopeKind::shared;
  std::optional<Weight> sinks;
  bool bidirectional = false;

  int query_width() const { return heads * head_dim; }
  int kv_width() const { return kv_heads * head_dim; }
};

// The sizes and the window that the settings give, and a scale of 1 / sqrt(head_dim).
Attention read_attention(const Settings& settings, int layer);
inline Attention read_attention(const Layer& w) {
  return read_attention(w.settings(), w.index);
}

// Whether the layer attends over the window only, if the file says so layer by layer.
std::optional<bool> listed_as_local(const Settings& settings, int layer);
// The same, and otherwise all layers do but the last of each period.
bool is_local_by_period(const Settings& settings, int layer, int usual_period);

struct QkvWeights {
  Linear q;
  Linear k;
  Linear v;
};

// From three modules, or from one that has their rows in this order.
QkvWeights read_qkv(const Layer& w, int query_width, int kv_width);
QkvWeights read_fused_qkv(const Layer& w, int query_width, int kv_width);

// The norm and the rotation that lie between a projection and attention, where the layer has them.
Tensor prepare_queries(Tensor q, const Layer& w, const Attention& attention);
Tensor prepare_keys(Tensor k, const Layer& w, const Attention& attention);

// For causal_attention(), with the layer's own cache.
AttentionOptions options_for(const Layer& w, const Attention& attention);

// All of it, up to the output projection's result.
Tensor self_attention(Tensor x, const Layer& w, const Attention& attention);
Tensor self_attention(Tensor x, const Layer& w, const Attention& attention, const QkvWeights& qkv);

}  // namespace scoria::models
