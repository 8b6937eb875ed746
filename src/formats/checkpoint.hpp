#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/model_config.hpp"
#include "formats/model_files.hpp"
#include "quant/weight.hpp"

namespace scoria {

// A model that scoria can run: its configuration, and its weights under GGUF's names whatever the kind of file. Every
// matrix is [out, in]. "output.weight" is always there: if embeddings are tied it is the bytes of "token_embd.weight".
//
//   llama  token_embd, output_norm, output; blk.N.{attn_norm, attn_q, attn_k, attn_v, attn_output, ffn_norm, ffn_gate,
//          ffn_up, ffn_down}. Each has a ".weight", and any projection in a layer may have a ".bias".
//   gpt2   token_embd, position_embd, output_norm, output; blk.N.{attn_norm, attn_qkv, attn_output, ffn_norm, ffn_up,
//          ffn_down}. Every norm, and every projection in a layer, has a ".bias". attn_qkv's rows are Q, K, then V.
class Checkpoint {
 public:
  // Refuses an architecture, a setting, a tensor or a weight type that scoria does not implement.
  explicit Checkpoint(const ModelFiles& files);

  const ModelConfig& config() const { return config_; }

  // These throw if the tensor has another shape. A weight keeps its bytes alive, and has the same address at each call.
  Weight matrix(std::string_view name, std::int64_t rows, std::int64_t cols) const;
  Weight vector(std::string_view name, std::int64_t size) const;
  std::optional<Weight> optional_vector(std::string_view name, std::int64_t size) const;

 private:
  std::string origin_;
  ModelConfig config_;
  std::map<std::string, Weight, std::less<>> weights_;
};

}  // namespace scoria
