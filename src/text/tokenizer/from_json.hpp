#pragma once

#include "formats/model_files.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria {

// From a folder's tokenizer.json. tokenizer_config.json and special_tokens_map.json, if there, name BOS and EOS.
TokenizerSpec read_json_tokenizer(const ModelFiles& files);

}  // namespace scoria
