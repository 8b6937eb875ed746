// The tokens with which a model was trained to fill a gap in a text.
#pragma once

#include <optional>
#include <vector>

#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

class ModelFiles;

struct InfillTokens {
  TokenId prefix = 0;
  TokenId suffix = 0;
  std::optional<TokenId> middle;  // without one, the suffix comes first, and the reply continues the prefix
  std::optional<TokenId> repository;
  std::optional<TokenId> file;
  std::vector<TokenId> ends;  // any of them ends the middle
};

// By a GGUF file's keys, or else by their names. Nothing if the model has none.
std::optional<InfillTokens> find_infill_tokens(const ModelFiles& files, const Tokenizer& tokenizer);

}  // namespace scoria
