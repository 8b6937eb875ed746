// What families make of their settings, where the writer of GGUF files must know it too. Each family's file has the
// definitions.
#pragma once

#include "formats/model_settings.hpp"

namespace scoria::models {

namespace gemma {

struct Generation {
  int period;  // of the layers without a window
  int layers_of_27b;
};

inline constexpr Generation kSecond{2, 46};
inline constexpr Generation kThird{6, 62};
inline constexpr Key kScoreCap{"attn_logit_softcapping", "attn_logit_softcapping"};
inline constexpr Key kScoreScalar{"query_pre_attn_scalar"};

// GGUF leaves the scalar out. It is the size of a head in all models but the 27B ones, which their depth gives away.
int published_score_scalar(const Settings& settings, Generation generation);

}  // namespace gemma

namespace gemma4 {

inline constexpr Key kBorrowingLayers{"num_kv_shared_layers", "attention.shared_kv_layers"};
inline constexpr Key kSideWidth{"hidden_size_per_layer_input", "embedding_length_per_layer_input"};
inline constexpr Key kHasExperts{"enable_moe_block"};

bool is_local(const Settings& settings, int layer);

}  // namespace gemma4

namespace gpt_oss {

inline constexpr int kPeriod = 2;  // of the layers without a window

}  // namespace gpt_oss

namespace granite {

inline constexpr Key kEmbeddingFactor{"embedding_multiplier", "embedding_scale"};
inline constexpr Key kScoreFactor{"attention_multiplier", "attention.scale"};
inline constexpr Key kBranchFactor{"residual_multiplier", "residual_scale"};
inline constexpr Key kLogitDivisor{"logits_scaling", "logit_scale"};

}  // namespace granite

namespace mamba {

inline constexpr Key kInnerWidth{"intermediate_size", "ssm.inner_size"};
inline constexpr Key kStateSize{"state_size", "ssm.state_size"};
inline constexpr Key kTaps{"conv_kernel", "ssm.conv_kernel"};
inline constexpr Key kIntervalRank{"time_step_rank", "ssm.time_step_rank"};

}  // namespace mamba

namespace qwen {

inline constexpr Key kRenormalizes{"norm_topk_prob", "expert_weights_norm"};

bool is_local(const Settings& settings, int layer);

}  // namespace qwen

namespace qwen35 {

inline constexpr Key kPeriod{"full_attention_interval", "full_attention_interval"};
inline constexpr Key kKeyHeads{"linear_num_key_heads", "ssm.group_count"};
inline constexpr Key kValueHeads{"linear_num_value_heads", "ssm.time_step_rank"};
inline constexpr Key kKeyDim{"linear_key_head_dim", "ssm.state_size"};
inline constexpr Key kValueWidth{.gguf = "ssm.inner_size"};
inline constexpr Key kTaps{"linear_conv_kernel_dim", "ssm.conv_kernel"};
inline constexpr Key kSharedWidth{"shared_expert_intermediate_size", "expert_shared_feed_forward_length"};

int read_value_width(const Settings& settings);

}  // namespace qwen35

namespace smollm3 {

inline constexpr int kPeriod = 4;  // of the layers without RoPE

bool rotates(const Settings& settings, int layer);
bool is_local(const Settings& settings, int layer);

}  // namespace smollm3

}  // namespace scoria::models
