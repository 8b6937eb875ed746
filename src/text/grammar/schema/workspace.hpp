#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "text/grammar/automaton.hpp"

namespace scoria::grammar {

// What all the schemas of one grammar share, so that many cost no more than a large one.
class Workspace {
 public:
  static constexpr std::size_t kMaxSteps = 10'000'000;  // of reading schemas

  // Some texts, and a keyword with its value.
  using Condition = std::pair<SharedAutomaton, std::string>;

  // Refuses the schema that `origin` names, once the steps are spent.
  void spend(std::size_t steps, std::string_view origin);

  Budget& automaton_budget() { return automaton_budget_; }

  // The texts that meet each condition so far. Bounds and formats often recur.
  std::map<Condition, SharedAutomaton>& narrowed() { return narrowed_; }

 private:
  std::size_t steps_ = 0;
  Budget automaton_budget_;
  std::map<Condition, SharedAutomaton> narrowed_;
};

}  // namespace scoria::grammar
