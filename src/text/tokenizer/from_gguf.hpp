#pragma once

#include "formats/gguf_metadata.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

TokenizerSpec read_gguf_tokenizer(const GgufMetadata& metadata);

// As tokenizer.ggml.token_type gives it.
std::int32_t gguf_token_type(TokenKind kind);

}  // namespace scoria
