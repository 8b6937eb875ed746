#include "text/tokenizer/load.hpp"

#include "formats/folder_layout.hpp"
#include "text/tokenizer/from_gguf.hpp"
#include "text/tokenizer/from_json.hpp"

namespace scoria {

Tokenizer load_tokenizer(const ModelFiles& files) {
  const GgufMetadata* gguf = files.gguf();
  const bool has_only_keys = gguf != nullptr && gguf->find(carried_file_key(kTokenizerFile)) == nullptr;
  return Tokenizer(has_only_keys ? read_gguf_tokenizer(*gguf) : read_json_tokenizer(files));
}

}  // namespace scoria
