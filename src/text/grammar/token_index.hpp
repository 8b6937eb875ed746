// A vocabulary, arranged for making masks.
#pragma once

#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

// Made once for a model. It never changes, so threads may share one.
class TokenIndex {
 public:
  explicit TokenIndex(const Tokenizer& tokenizer);
};

}  // namespace scoria
