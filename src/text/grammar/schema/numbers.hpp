// The keywords for numbers, as automata over their digits.
#pragma once

#include <string>
#include <string_view>

#include "base/json_fwd.hpp"
#include "text/grammar/automaton.hpp"

namespace scoria::grammar {

// A number without an exponent or needless zeros, which is what the conditions below read. Equal numbers give equal
// text.
std::string decimal_text(const Json& number);

// The numbers that may be written. All are finite as doubles, and an integer has at most 19 digits.
const SharedAutomaton& integer_syntax();
const SharedAutomaton& decimal_syntax();  // has no exponent, so that conditions can be put on it
const SharedAutomaton& number_syntax();

// `keyword` is multipleOf, minimum, maximum or the exclusive form of one. A bound also holds once a number is rounded
// to a double.
Automaton number_condition(std::string_view keyword, const Json& value, Budget& budget);

}  // namespace scoria::grammar
