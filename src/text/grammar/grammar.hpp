// Says which texts a model may write. A Matcher then holds a reply to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace scoria {

namespace grammar {
class RuleTable;
class Workspace;
}  // namespace grammar

// A part of a grammar. It means something only to the builder that made it, and may be used any number of times.
enum class Rule : std::uint32_t {};

// It never changes, so threads may share one, and a copy is cheap.
class Grammar {
 public:
  const grammar::RuleTable& rules() const { return *rules_; }
  Rule root() const { return root_; }

 private:
  friend class GrammarBuilder;
  Grammar(std::shared_ptr<const grammar::RuleTable> rules, Rule root) : rules_(std::move(rules)), root_(root) {}

  std::shared_ptr<const grammar::RuleTable> rules_;
  Rule root_;
};

class GrammarBuilder {
 public:
  struct Branch {
    std::string marker;  // valid UTF-8, and not empty
    Rule then;
  };

  GrammarBuilder();
  ~GrammarBuilder();

  // The text, in ordinary tokens.
  Rule literal(std::string_view text);
  // As literal(), but control tokens whose names lie within the text may spell it too.
  Rule marker(std::string_view text);

  Rule sequence(std::vector<Rule> parts);  // of no parts: the empty text
  Rule choice(std::vector<Rule> options);  // of no options: matches nothing
  Rule optional(Rule rule);
  Rule repeat(Rule rule);  // any number of times, or not at all

  // A short run of white space, or none.
  Rule spaces();

  // Any text (valid UTF-8, no control token) up to the first place where one of the markers is complete, that marker,
  // then its rule. With `may_end`, also a text in which none occurs. Meant for a few short markers.
  Rule text_until(const std::vector<Branch>& branches, bool may_end = false);

  // Refuses a root that no text matches. The grammar shares the rules, so add none while another thread uses it.
  Grammar build(Rule root);

  // For json_rule(), which needs more kinds of rule than these.
  grammar::RuleTable& rules() { return *rules_; }
  grammar::Workspace& workspace() { return *workspace_; }

 private:
  std::shared_ptr<grammar::RuleTable> rules_;
  std::unique_ptr<grammar::Workspace> workspace_;
};

}  // namespace scoria
