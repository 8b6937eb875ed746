#include "text/grammar/rules.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <ranges>
#include <utility>

#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace scoria::grammar {
namespace {

constexpr std::size_t kMaxRules = 500'000;

// Those that decide whether the node can match, or may be empty.
std::vector<Rule> parts_of(const Node& node) {
  return std::visit(Overloaded{
                        [](const Choice& choice) { return choice.options; },
                        [](const Sequence& sequence) { return sequence.parts; },
                        [](const Repeat& repeat) { return std::vector{repeat.item}; },
                        [](const Members& members) {
                          std::vector<Rule> parts;
                          parts.reserve(members.listed.size() + 1);
                          for (const Members::Listed& member : members.listed) parts.push_back(member.rule);
                          if (members.unlisted) parts.push_back(members.unlisted->after_key);
                          return parts;
                        },
                        [](const auto&) { return std::vector<Rule>(); },
                    },
                    node);
}

bool has_unlisted(const Members& members, const RuleTable& rules) {
  return members.unlisted && members.unlisted->key.can_match() && rules.can_match(members.unlisted->after_key);
}

bool members_can_match(const Members& members, const RuleTable& rules) {
  std::size_t required = 0;
  std::size_t possible = 0;
  for (const Members::Listed& member : members.listed) {
    if (member.required && !rules.can_match(member.rule)) return false;
    required += member.required ? 1 : 0;
    possible += rules.can_match(member.rule) ? 1 : 0;
  }
  return std::max<std::size_t>(required, members.count.min) <= members.count.max &&
         (possible >= members.count.min || has_unlisted(members, rules));
}

bool node_can_match(const Node& node, const RuleTable& rules) {
  const auto holds = [&](Rule rule) { return rules.can_match(rule); };
  return std::visit(Overloaded{
                        [&](const Choice& choice) { return std::ranges::any_of(choice.options, holds); },
                        [&](const Sequence& sequence) { return std::ranges::all_of(sequence.parts, holds); },
                        [&](const Repeat& repeat) {
                          return repeat.times.min == 0 || (repeat.times.min <= repeat.times.max && holds(repeat.item));
                        },
                        [&](const Members& members) { return members_can_match(members, rules); },
                        [](const Literal&) { return true; },
                        [](const Text& text) { return text.can_match(); },
                    },
                    node);
}

bool node_may_be_empty(const Node& node, const RuleTable& rules) {
  const auto holds = [&](Rule rule) { return rules.may_be_empty(rule); };
  return std::visit(Overloaded{
                        [&](const Choice& choice) { return std::ranges::any_of(choice.options, holds); },
                        [&](const Sequence& sequence) { return std::ranges::all_of(sequence.parts, holds); },
                        [](const Repeat& repeat) { return repeat.times.min == 0; },
                        [](const Members& members) {
                          return members.count.min == 0 &&
                                 std::ranges::none_of(members.listed, &Members::Listed::required);
                        },
                        [](const Literal& literal) { return literal.bytes.empty(); },
                        [](const Text& text) { return text.can_match() && text.may_end(text.start()); },
                    },
                    node);
}

// A listed member that cannot match stays, since its key is still not free for an unlisted one.
void drop_dead_ends(Node& node, const RuleTable& rules) {
  if (auto* choice = std::get_if<Choice>(&node)) {
    std::erase_if(choice->options, [&](Rule option) { return !rules.can_match(option); });
  } else if (auto* repeat = std::get_if<Repeat>(&node)) {
    if (!rules.can_match(repeat->item)) repeat->times.max = 0;
  } else if (auto* members = std::get_if<Members>(&node)) {
    if (!has_unlisted(*members, rules)) members->unlisted.reset();
  }
}

}  // namespace

Rule RuleTable::add(Node node) {
  if (entries_.size() == kMaxRules) {
    fail(ErrorKind::invalid_argument, "The schemas need more than {} rules of grammar. Use fewer or smaller ones.",
         kMaxRules);
  }
  entries_.push_back({std::move(node)});
  return static_cast<Rule>(entries_.size() - 1);
}

void RuleTable::define(Rule declared, Node node) {
  entries_[static_cast<std::size_t>(declared)].node = std::move(node);
}

void RuleTable::settle() {
  // Both facts start as false and can only become true, so a rule is looked at again only when one of its parts
  // changes. Those with few parts go first, or one with many would be looked at once for each.
  const auto fresh = std::ranges::subrange(entries_).next(static_cast<std::ptrdiff_t>(settled_));
  std::vector<std::vector<std::size_t>> users(fresh.size());
  std::vector<std::size_t> widths(fresh.size());
  using Turn = std::pair<std::size_t, std::size_t>;  // a rule's width, and its index
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue;
  std::vector<bool> queued(fresh.size(), true);
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    for (const Rule part : parts_of(fresh[i].node)) {
      if (const auto index = static_cast<std::size_t>(part); index >= settled_) users[index - settled_].push_back(i);
      ++widths[i];
    }
    queue.emplace(widths[i], i);
  }
  while (!queue.empty()) {
    const std::size_t next = queue.top().second;
    queue.pop();
    queued[next] = false;
    Entry& rule = fresh[next];
    const std::pair before(rule.can_match, rule.may_be_empty);
    rule.can_match = node_can_match(rule.node, *this);
    rule.may_be_empty = node_may_be_empty(rule.node, *this);
    if (before == std::pair(rule.can_match, rule.may_be_empty)) continue;
    for (const std::size_t user : users[next]) {
      if (!queued[user]) queue.emplace(widths[user], user);
      queued[user] = true;
    }
  }
  for (Entry& rule : fresh) drop_dead_ends(rule.node, *this);
  settled_ = entries_.size();
}

}  // namespace scoria::grammar
