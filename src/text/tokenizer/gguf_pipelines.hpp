// GGUF does not store how a tokenizer prepares text. It stores a name, `tokenizer.ggml.pre`, and the rest is known
// here.
#pragma once

#include <string_view>

#include "text/tokenizer/spec.hpp"

namespace scoria {

// Of a byte-level tokenizer.
struct GgufPipeline {
  std::string_view name;
  std::string_view architecture;  // if the row is for that one alone
  std::string_view pattern;
  bool isolates_digits = false;  // before the pattern splits the text
  bool nfc = false;
  bool ignore_merges = false;
  bool adds_bos = false;  // where the file does not say
};

// Null for a name that scoria does not know.
const GgufPipeline* find_gguf_pipeline(std::string_view name, std::string_view architecture);

// The pipeline that splits text as `spec` does and is otherwise most like it. Null if none does.
const GgufPipeline* nearest_gguf_pipeline(const TokenizerSpec& spec, std::string_view architecture);

// A control or user-defined token, with the flags that its model's tokenizer.json gives it.
AddedToken gguf_added_token(TokenId id, std::string_view text, std::string_view pre, std::string_view architecture);

}  // namespace scoria
