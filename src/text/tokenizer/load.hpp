#pragma once

#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

class ModelFiles;

// From GGUF's metadata, or a folder's tokenizer.json. Refuses, by name, any part that scoria does not implement.
Tokenizer load_tokenizer(const ModelFiles& files);

}  // namespace scoria
