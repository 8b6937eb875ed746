// Tool calls in a model's own syntax, as rules of a grammar.
#pragma once

#include <vector>

#include "text/grammar/grammar.hpp"
#include "text/reply/call_syntax.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

class CallGrammar {
 public:
  // The arguments must outlive it.
  CallGrammar(GrammarBuilder& builder, const CallSyntax& syntax, const ReplyRules& rules);

  // One call, or as many as the rules and the syntax allow.
  Rule calls();

  bool is_unmarked() const { return syntax_.place == CallPlace::unmarked; }

  // If calls are marked: the same for text_until(), divided after the marker.
  std::vector<GrammarBuilder::Branch> beginnings();

  // If they are not: free text, short of what the parser could take for a call.
  Rule text_unlike_a_call();

 private:
  Rule after_opening(const CallSpelling& spelling);

  GrammarBuilder& builder_;
  const CallSyntax& syntax_;
  const ReplyRules& rules_;
  std::vector<Rule> arguments_;  // for each tool
};

}  // namespace scoria
