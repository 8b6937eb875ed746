#include "models/attention.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "base/json.hpp"
#include "models/blocks.hpp"
#include "models/rope_tables.hpp"

namespace scoria::models {
namespace {

int read_head_dim(const Settings& settings, int heads) {
  if (const auto stated = settings.integer(kHeadDim, 1, kMaxHeadDim)) return *stated;
  const int width = settings.size(kWidth);
  if (width % heads != 0 || width / heads > kMaxHeadDim) {
    settings.fail_inconsistent(
        fmt::format("a width of {} does not split into {} heads of at most {}", width, heads, kMaxHeadDim));
  }
  return width / heads;
}

Tensor prepare(Tensor x, const Layer& w, const Attention& attention, std::string_view norm) {
  if (attention.qk_norm != QkNorm::none) {
    x = rms_norm(x, w, norm, attention.qk_norm == QkNorm::per_head ? attention.head_dim : 0);
  }
  return attention.rope ? rope(x, w.ropes.get(*attention.rope, attention.head_dim)) : x;
}

}  // namespace

Attention read_attention(const Settings& settings, int layer) {
  const int heads = settings.size(kHeads, kMaxHeads);
  const int kv_heads = settings.layer_size(kKvHeads, layer, kMaxHeads).value_or(heads);
  if (heads % kv_heads != 0) {
    settings.fail_inconsistent(fmt::format("{} heads cannot share {} key-value heads", heads, kv_heads));
  }
  const int head_dim = read_head_dim(settings, heads);
  if (settings.integer(kValueHeadDim, 1, kMaxHeadDim).value_or(head_dim) != head_dim) settings.refuse(kValueHeadDim);
  return {
      .heads = heads,
      .kv_heads = kv_heads,
      .head_dim = head_dim,
      .scale = static_cast<float>(1 / std::sqrt(head_dim)),
      // GGUF says "none" with 0, and config.json with null.
      .window = settings.integer(kWindow, settings.from_gguf() ? 0 : 1, std::numeric_limits<int>::max()).value_or(0),
  };
}

std::optional<bool> listed_as_local(const Settings& settings, int layer) {
  const Json* pattern = settings.fields().find(settings.name(kWindowPattern));
  if (pattern == nullptr) return settings.layer_has_type(layer, "sliding_attention");
  if (pattern->is_array()) return settings.layer_flag(kWindowPattern, layer);
  return (layer + 1) % settings.size(kWindowPattern, kMaxLayers) != 0;
}

bool is_local_by_period(const Settings& settings, int layer, int usual_period) {
  const int period = settings.integer({"sliding_window_pattern"}, 1, kMaxLayers).value_or(usual_period);
  return listed_as_local(settings, layer).value_or((layer + 1) % period != 0);
}

QkvWeights read_qkv(const Layer& w, int query_width, int kv_width) {
  if (w.has("attn_qkv")) return read_fused_qkv(w, query_width, kv_width);
  const int width = w.config().width;
  return {w.linear("attn_q", query_width, width), w.linear("attn_k", kv_width, width),
          w.linear("attn_v", kv_width, width)};
}

// Taken as three, K and V can be written straight to the cache.
QkvWeights read_fused_qkv(const Layer& w, int query_width, int kv_width) {
  const Linear all = w.linear("attn_qkv", query_width + 2 * kv_width, w.config().width);
  return {all.slice(0, query_width), all.slice(query_width, kv_width), all.slice(query_width + kv_width, kv_width)};
}

Tensor prepare_queries(Tensor q, const Layer& w, const Attention& attention) {
  return prepare(q, w, attention, "attn_q_norm");
}

Tensor prepare_keys(Tensor k, const Layer& w, const Attention& attention) {
  return prepare(k, w, attention, "attn_k_norm");
}

AttentionOptions options_for(const Layer& w, const Attention& attention) {
  return {.layer = w.index,
          .head_dim = attention.head_dim,
          .scale = attention.scale,
          .window = attention.window < w.context ? attention.window : 0,
          .cap = attention.cap,
          .sinks = attention.sinks,
          .bidirectional = attention.bidirectional};
}

Tensor self_attention(Tensor x, const Layer& w, const Attention& attention) {
  return self_attention(x, w, attention, read_qkv(w, attention.query_width(), attention.kv_width()));
}

Tensor self_attention(Tensor x, const Layer& w, const Attention& attention, const QkvWeights& qkv) {
  Tensor q = qkv.q(x);
  Tensor k = qkv.k(x);
  const Tensor v = qkv.v(x);
  q = prepare_queries(q, w, attention);
  k = prepare_keys(k, w, attention);
  return project(causal_attention(q, k, v, options_for(w, attention)), w, "attn_output", x.cols());
}

}  // namespace scoria::models
