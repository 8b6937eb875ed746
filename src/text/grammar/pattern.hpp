#pragma once

#include <string_view>

#include "text/grammar/automaton.hpp"

namespace scoria::grammar {

// The texts in which the regular expression is found: only "^" and "$" tie it to their ends.
Automaton compile_pattern(std::string_view pattern, Budget& budget);

// For scoria's own patterns, which need no budget.
SharedAutomaton fixed_pattern(std::string_view pattern);

}  // namespace scoria::grammar
