#pragma once

#include <optional>

#include "formats/architecture.hpp"
#include "formats/gguf_metadata.hpp"
#include "formats/model_config.hpp"
#include "quant/weight.hpp"

namespace scoria {

const Architecture& read_gguf_architecture(const GgufMetadata& metadata);

// All but vocab_size, which GGUF gives only as the shape of the embedding. `rope_divisors` is the tensor
// "rope_freqs.weight", all that the converter keeps of Llama 3's RoPE scaling.
ModelConfig read_gguf_config(const GgufMetadata& metadata, const Architecture& architecture,
                             const std::optional<Weight>& rope_divisors);

}  // namespace scoria
