#pragma once

#include <span>
#include <vector>

#include "text/grammar/grammar.hpp"
#include "text/reply/call_syntax.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

// For each tool, the arguments that its schema allows, as the syntax writes them.
std::vector<Rule> argument_rules(GrammarBuilder& builder, const CallSyntax& syntax, std::span<const Tool> tools);

}  // namespace scoria
