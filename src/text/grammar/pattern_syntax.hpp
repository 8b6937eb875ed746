// Parses the part of ECMAScript's regular expressions that an automaton can enforce.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "text/grammar/automaton.hpp"

namespace scoria::grammar {

struct Expression {
  enum class Kind : std::uint8_t { character, sequence, choice, repeat, text_start, text_end };

  Kind kind = Kind::sequence;
  std::vector<CodeRange> codes;   // of a character: apart from each other, and in rising order
  std::vector<Expression> parts;  // a repeat has one
  Bounds times;                   // of a repeat
};

// An expression that must be found somewhere in a text, or must not.
struct Search {
  Expression expression;
  bool negated = false;
};

// A text matches if it passes all of them. There is one more for each lookahead that follows a leading "^".
std::vector<Search> parse_pattern(std::string_view pattern, Budget& budget);

}  // namespace scoria::grammar
