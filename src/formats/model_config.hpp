// A model's sizes and options, the same from config.json and from GGUF.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace scoria {

struct RopeConfig {
  enum class Pairing : std::uint8_t {
    adjacent,  // 2i with 2i + 1: Llama's GGUF files, whose Q and K rows are permuted
    halves,    // i with i + pairs
  };

  // Radians per position for each pair, with any scaling applied. Empty if the model has no RoPE.
  std::vector<double> inverse_frequencies;
  Pairing pairing = Pairing::halves;
};

// All sizes are positive and agree with each other.
struct ModelConfig {
  std::string family;  // the GGUF architecture: "llama" (Mistral too) or "gpt2"
  int vocab_size = 0;  // rows of the embedding, which may be more than the tokenizer has tokens
  int context_length = 0;
  int layers = 0;
  int width = 0;
  int ffn_width = 0;
  int heads = 0;
  int kv_heads = 0;  // divides `heads`
  int head_dim = 0;
  int window = 0;  // a query at q sees a key at k if q - k < window; 0 is no limit
  float attention_scale = 0;
  float norm_eps = 0;
  RopeConfig rope;
};

}  // namespace scoria
