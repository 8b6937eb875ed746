// The kinds of rule, and the table that holds a grammar's.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "text/grammar/grammar.hpp"
#include "text/grammar/text.hpp"

namespace scoria::grammar {

struct Literal {
  std::string bytes;
  bool is_marker = false;
};

struct Sequence {
  std::vector<Rule> parts;
};

struct Choice {
  std::vector<Rule> options;
};

struct Repeat {
  Rule item;
  Bounds times;  // an item that may be empty has no bounds
};

// What stands between an object's braces. No key comes twice. The required members keep their order, the other listed
// ones may come anywhere, and those that are not listed come after the last required one.
struct Members {
  struct Listed {
    std::string key;
    Rule rule;  // the key and all that follows it
    bool required = false;
  };

  struct Unlisted {
    Text key;  // endless, so that a new key can always be found
    Rule after_key;
  };

  std::vector<Listed> listed;
  std::optional<Unlisted> unlisted;
  Rule separator;
  Bounds count;
};

using Node = std::variant<Choice, Sequence, Repeat, Members, Literal, Text>;

// Rules may refer to themselves, but only after some text.
class RuleTable {
 public:
  Rule add(Node node);

  // A rule that can be referred to before define() says what it is.
  Rule declare() { return add(Choice{}); }
  void define(Rule declared, Node node);

  // Works out which of the new rules can match, and takes the others out of every choice, so that no reply can enter
  // one. All rules must be defined.
  void settle();

  const Node& operator[](Rule rule) const { return entry(rule).node; }

  // Of settled rules.
  bool can_match(Rule rule) const { return entry(rule).can_match; }
  bool may_be_empty(Rule rule) const { return entry(rule).may_be_empty; }

 private:
  struct Entry {
    Node node;
    bool can_match = false;
    bool may_be_empty = false;
  };

  const Entry& entry(Rule rule) const { return entries_[static_cast<std::size_t>(rule)]; }

  std::deque<Entry> entries_;  // a vector would hold them twice as it grows
  std::size_t settled_ = 0;
};

}  // namespace scoria::grammar
