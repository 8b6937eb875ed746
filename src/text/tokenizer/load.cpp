#include "text/tokenizer/load.hpp"

#include "text/tokenizer/from_gguf.hpp"
#include "text/tokenizer/from_json.hpp"

namespace scoria {

Tokenizer load_tokenizer(const ModelFiles& files) {
  const GgufMetadata* gguf = files.gguf();
  return Tokenizer(gguf != nullptr ? read_gguf_tokenizer(*gguf) : read_json_tokenizer(files));
}

}  // namespace scoria
