// How a model's hidden states become one vector for a text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace scoria {

class ModelFiles;

enum class Pooling : std::uint8_t {
  mean,
  cls,  // the first token's
  last,
};

struct EmbeddingSettings {
  Pooling pooling = Pooling::mean;
  bool normalizes = true;  // to length 1
};

// From sentence-transformers' modules.json, or GGUF's pooling_type. Nothing if the files state no pooling. Refuses
// other ways to pool, and modules that would change the vector further.
std::optional<EmbeddingSettings> read_embedding_settings(const ModelFiles& files);

// The value of GGUF's pooling_type.
int gguf_pooling_type(Pooling pooling);

// Of "mean", "cls" or "last".
Pooling pooling_named(std::string_view name);

}  // namespace scoria
