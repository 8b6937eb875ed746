#pragma once

#include <string_view>
#include <vector>

#include "text/tokenizer/vocabulary.hpp"

namespace scoria {

// Finds where a word can be cut with no change to its ids: between two characters that are neighbours in no token.
// SentencePiece takes a whole text as one word, and this cuts it at nearly every space.
class Seams {
 public:
  explicit Seams(const Vocabulary& vocabulary);

  // Takes the texts of two tokens. It may miss a seam, but never invents one.
  bool between(std::string_view left, std::string_view right) const;

 private:
  std::vector<bool> neighbours_;  // by a hash of the two characters
};

}  // namespace scoria
