#include "text/grammar/grammar.hpp"

#include <utility>

#include "base/error.hpp"
#include "text/grammar/pattern.hpp"
#include "text/grammar/rules.hpp"
#include "text/grammar/schema/workspace.hpp"

namespace scoria {

GrammarBuilder::GrammarBuilder()
    : rules_(std::make_shared<grammar::RuleTable>()), workspace_(std::make_unique<grammar::Workspace>()) {}

GrammarBuilder::~GrammarBuilder() = default;

Rule GrammarBuilder::literal(std::string_view text) {
  return rules_->add(grammar::Literal{std::string(text)});
}

Rule GrammarBuilder::marker(std::string_view text) {
  return rules_->add(grammar::Literal{.bytes = std::string(text), .is_marker = true});
}

Rule GrammarBuilder::sequence(std::vector<Rule> parts) {
  return parts.size() == 1 ? parts.front() : rules_->add(grammar::Sequence{std::move(parts)});
}

Rule GrammarBuilder::choice(std::vector<Rule> options) {
  return options.size() == 1 ? options.front() : rules_->add(grammar::Choice{std::move(options)});
}

Rule GrammarBuilder::optional(Rule rule) {
  return choice({rule, sequence({})});
}

Rule GrammarBuilder::repeat(Rule rule) {
  return rules_->add(grammar::Repeat{rule});
}

Rule GrammarBuilder::spaces() {
  // Enough for any usual layout, and short enough that a model which would rather say nothing soon has to go on.
  static const grammar::SharedAutomaton layout = grammar::fixed_pattern(R"(^( ?(\r?\n){1,3})?[ \t]{0,40}$)");
  return rules_->add(grammar::Text(layout));
}

Rule GrammarBuilder::text_until(const std::vector<Branch>& branches, bool may_end) {
  std::vector<std::u32string> markers;
  markers.reserve(branches.size());
  for (const Branch& branch : branches) {
    if (branch.marker.empty()) fail(ErrorKind::invalid_argument, "A marker that ends a text is empty. Give it a text.");
    markers.push_back(grammar::code_points(branch.marker));
  }
  grammar::Budget budget;
  const auto text_before = [&](std::u32string_view suffix) {
    return rules_->add(
        grammar::Text(std::make_shared<const grammar::Automaton>(grammar::text_without(markers, suffix, budget))));
  };

  std::vector<Rule> options;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const std::u32string all_but_last = markers[i].substr(0, markers[i].size() - 1);
    options.push_back(sequence({text_before(all_but_last), marker(branches[i].marker), branches[i].then}));
  }
  if (may_end) options.push_back(text_before({}));
  return choice(std::move(options));
}

Grammar GrammarBuilder::build(Rule root) {
  const Rule whole = rules_->add(grammar::Sequence{{root}});  // the parser starts within a sequence
  rules_->settle();
  if (!rules_->can_match(whole)) fail(ErrorKind::invalid_argument, "No text matches the grammar. Loosen it.");
  return {rules_, whole};
}

}  // namespace scoria
