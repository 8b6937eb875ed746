#pragma once

#include <string>

namespace scoria {

// What every model has, the same from config.json and from GGUF. All sizes are positive.
struct ModelConfig {
  std::string family;  // the GGUF architecture, such as "llama" (Mistral too) or "qwen35"
  int vocab_size = 0;  // rows of the embedding, which may be more than the tokenizer has tokens
  int context_length = 0;
  int layers = 0;
  int width = 0;
};

}  // namespace scoria
