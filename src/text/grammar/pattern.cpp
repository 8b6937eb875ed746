// An expression becomes a nondeterministic automaton, whose sets of nodes are the states of a deterministic one.
#include "text/grammar/pattern.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "text/grammar/pattern_syntax.hpp"

namespace scoria::grammar {
namespace {

using enum Expression::Kind;

constexpr std::size_t kMaxNodes = 5 * Budget::kMaxStates;
constexpr std::array<CodeRange, 1> kAnyCode{{{0, kLastCode}}};

class Searcher {
 public:
  Searcher(const Expression& expression, Budget& budget) : budget_(budget) {
    add({.kind = character, .codes = kAnyCode, .next = {kFound}});
    entry_ = add({.kind = choice});
    const NodeId skip = add({.kind = character, .codes = kAnyCode, .next = {entry_}});
    const NodeId match = link(expression, kFound);
    nodes_[entry_].next = {skip, match};
    visited_.resize(2 * nodes_.size());
  }

  Automaton determinize() {
    pending_ = {{entry_, false}};
    return explore(Place(reach(true)), budget_, [&](const Place& place, auto add_edge) {
      const std::vector<char32_t> cuts = cuts_of(place);
      for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
        take(place, cuts[i]);
        add_edge({cuts[i], cuts[i + 1] - 1}, reach(false));
      }
      return place.accepts;
    });
  }

 private:
  using NodeId = std::uint32_t;

  // Takes the rest of the text once there is a match.
  static constexpr NodeId kFound = 0;

  struct Node {
    Expression::Kind kind = choice;  // neither a sequence nor a repeat
    std::span<const CodeRange> codes;
    std::vector<NodeId> next;
  };

  struct Place {
    std::vector<NodeId> characters;  // the nodes that wait for one, sorted
    bool accepts = false;

    auto operator<=>(const Place&) const = default;
  };

  NodeId add(Node node) {
    if (nodes_.size() == kMaxNodes) {
      fail(ErrorKind::unsupported, "its quantifiers are too large: they repeat it to more than {} parts", kMaxNodes);
    }
    budget_.spend(Budget::kStepsPerState);
    nodes_.push_back(std::move(node));
    return static_cast<NodeId>(nodes_.size() - 1);
  }

  // The node from which `expression` leads to `next`.
  NodeId link(const Expression& expression, NodeId next) {
    budget_.spend(1);  // an empty option or `a{0}` adds no node
    if (expression.kind == repeat) return link_repeat(expression.parts.front(), expression.times, next);
    if (expression.kind == sequence) {
      for (std::size_t i = expression.parts.size(); i-- > 0;) next = link(expression.parts[i], next);
      return next;
    }
    Node node{.kind = expression.kind, .codes = expression.codes};
    for (const Expression& option : expression.parts) node.next.push_back(link(option, next));
    if (expression.kind != choice) node.next = {next};
    return add(std::move(node));
  }

  NodeId link_repeat(const Expression& part, Bounds times, NodeId next) {
    NodeId entry = next;
    if (times.max == kUnbounded) {
      entry = add({.kind = choice});
      const NodeId again = link(part, entry);
      nodes_[entry].next = {again, next};
    } else {
      for (std::uint32_t i = times.min; i < times.max; ++i) entry = add({.next = {link(part, entry), next}});
    }
    for (std::uint32_t i = 0; i < times.min; ++i) entry = link(part, entry);
    return entry;
  }

  // From the pending nodes, follows all that takes no character. Past a "$", only a match counts. The result is valid
  // until the next call.
  const Place& reach(bool at_start) {
    ++visit_;
    reached_.characters.clear();
    reached_.accepts = false;
    while (!pending_.empty()) {
      const auto [id, at_end] = pending_.back();
      pending_.pop_back();
      budget_.spend(1);
      if (std::exchange(visited_[2 * id + (at_end ? 1 : 0)], visit_) == visit_) continue;
      const Node& node = nodes_[id];
      if (id == kFound && !at_end) return reached_ = {{kFound}, true};
      if (id == kFound) reached_.accepts = true;
      if (node.kind == character && !at_end) reached_.characters.push_back(id);
      if (node.kind == character || (node.kind == text_start && !at_start)) continue;
      for (const NodeId next : node.next) pending_.emplace_back(next, at_end || node.kind == text_end);
    }
    std::ranges::sort(reached_.characters);
    return reached_;
  }

  // Between two neighbours, all codes are taken by the same nodes.
  std::vector<char32_t> cuts_of(const Place& place) {
    std::vector<char32_t> cuts;
    for (const NodeId id : place.characters) {
      budget_.spend(nodes_[id].codes.size());
      for (const auto& [first, last] : nodes_[id].codes) cuts.insert(cuts.end(), {first, last + 1});
    }
    std::ranges::sort(cuts);
    cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());
    return cuts;
  }

  // Makes the nodes after this character the pending ones.
  void take(const Place& place, char32_t code) {
    budget_.spend(place.characters.size());
    pending_.clear();
    for (const NodeId id : place.characters) {
      const Node& node = nodes_[id];
      const auto range = std::ranges::lower_bound(node.codes, code, {}, &CodeRange::last);
      if (range != node.codes.end() && range->first <= code) pending_.emplace_back(node.next.front(), false);
    }
  }

  Budget& budget_;
  std::vector<Node> nodes_;
  NodeId entry_ = 0;
  std::vector<std::uint32_t> visited_;  // by the last visit to each node, before a "$" and past one
  std::uint32_t visit_ = 0;
  std::vector<std::pair<NodeId, bool>> pending_;  // and whether each is past a "$"
  Place reached_;
};

}  // namespace

Automaton compile_pattern(std::string_view pattern, Budget& budget) {
  Automaton result = *any_text();
  for (const auto& [expression, negated] : parse_pattern(pattern, budget)) {
    const Automaton found = Searcher(expression, budget).determinize();
    result = intersection(result, negated ? complement(found, budget) : found, budget);
  }
  return result;
}

SharedAutomaton fixed_pattern(std::string_view pattern) {
  Budget budget;
  return std::make_shared<const Automaton>(compile_pattern(pattern, budget));
}

}  // namespace scoria::grammar
