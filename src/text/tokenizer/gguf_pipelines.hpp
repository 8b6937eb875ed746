// GGUF does not store how a byte-level tokenizer prepares text. It stores a name, `tokenizer.ggml.pre`.
#pragma once

#include <string_view>

namespace scoria {

struct GgufPipeline {
  std::string_view name;
  std::string_view pattern;
  bool isolates_digits = false;  // before the pattern splits the text
  bool nfc = false;
  bool ignore_merges = false;
  bool adds_bos = false;  // where the file does not say
};

// Null for a name that scoria does not know.
const GgufPipeline* find_gguf_pipeline(std::string_view name);

}  // namespace scoria
