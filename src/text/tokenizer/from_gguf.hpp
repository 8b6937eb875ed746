#pragma once

#include "formats/gguf_metadata.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

TokenizerSpec read_gguf_tokenizer(const GgufMetadata& metadata);

}  // namespace scoria
