// A checkpoint folder's tokenizer, chat templates and generation settings as the keys of a GGUF file.
#pragma once

#include "formats/gguf_writer.hpp"
#include "formats/model_config.hpp"
#include "formats/model_files.hpp"

namespace scoria::quantize {

// The standard keys only approximate a tokenizer, so the folder's own files go along, and scoria reads those.
void write_gguf_text(const ModelFiles& files, const ModelConfig& config, GgufWriter& writer);

}  // namespace scoria::quantize
