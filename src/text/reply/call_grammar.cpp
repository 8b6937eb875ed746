#include "text/reply/call_grammar.hpp"

#include <string>

#include "text/reply/argument_grammar.hpp"

namespace scoria {

CallGrammar::CallGrammar(GrammarBuilder& builder, const CallSyntax& syntax, const ReplyRules& rules)
    : builder_(builder), syntax_(syntax), rules_(rules), arguments_(argument_rules(builder, syntax, rules.tools)) {}

Rule CallGrammar::calls() {
  std::vector<Rule> options;
  options.reserve(syntax_.spellings.size());
  for (const CallSpelling& spelling : syntax_.spellings) {
    options.push_back(builder_.sequence({builder_.marker(spelling.open), after_opening(spelling)}));
  }
  return builder_.choice(std::move(options));
}

std::vector<GrammarBuilder::Branch> CallGrammar::beginnings() {
  std::vector<GrammarBuilder::Branch> branches;
  branches.reserve(syntax_.spellings.size());
  for (const CallSpelling& spelling : syntax_.spellings) {
    branches.push_back({std::string(spelling.open), after_opening(spelling)});
  }
  return branches;
}

// A call begins the reply with a brace or a tag, and has one of two keys.
Rule CallGrammar::text_unlike_a_call() {
  std::vector<Rule> harmless_starts;
  for (char first = '!'; first <= '~'; ++first) {
    if (first != '{' && first != '<') harmless_starts.push_back(builder_.literal({&first, 1}));
  }
  const Rule dead_end = builder_.choice({});
  return builder_.choice({
      builder_.sequence({builder_.choice(std::move(harmless_starts)), builder_.text_until({}, true)}),
      builder_.text_until({{R"("parameters")", dead_end}, {R"("arguments")", dead_end}}, true),
  });
}

Rule CallGrammar::after_opening(const CallSpelling& spelling) {
  std::vector<Rule> tools;
  tools.reserve(arguments_.size());
  const Rule after_name = builder_.marker(spelling.after_name);
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    tools.push_back(builder_.sequence({builder_.literal(rules_.tools[i].name), after_name, arguments_[i]}));
  }
  const Rule call = builder_.sequence({builder_.choice(std::move(tools)), builder_.marker(spelling.after_arguments)});
  std::vector<Rule> parts{builder_.marker(spelling.before_name), call};
  if (rules_.parallel_calls && !spelling.next.empty()) {
    parts.push_back(builder_.repeat(builder_.sequence({builder_.marker(spelling.next), call})));
  }
  parts.push_back(builder_.marker(spelling.close));
  return builder_.sequence(std::move(parts));
}

}  // namespace scoria
