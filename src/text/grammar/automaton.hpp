// Deterministic automata over code points. Strings, numbers and white space are all described by them.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scoria::grammar {

inline constexpr char32_t kLastCode = 0x10FFFF;
inline constexpr char32_t kFirstSurrogate = 0xD800;
inline constexpr char32_t kFirstLowSurrogate = 0xDC00;
inline constexpr char32_t kLastSurrogate = 0xDFFF;
inline constexpr std::uint32_t kUnbounded = std::numeric_limits<std::uint32_t>::max();

// Of a count. Both ends are included.
struct Bounds {
  auto operator<=>(const Bounds&) const = default;

  std::uint32_t min = 0;
  std::uint32_t max = kUnbounded;
};

// Both ends are included.
struct CodeRange {
  char32_t first = 0;
  char32_t last = 0;
};

// State 0 is the start, and every state leads to one that accepts. So one that matches no text has no states.
struct Automaton {
  struct Edge {
    CodeRange codes;
    std::uint32_t target = 0;
  };

  struct State {
    std::vector<Edge> edges;  // in rising order
    bool accepts = false;
  };

  // The edges of a state that take any of these codes.
  std::span<const Edge> edges(std::uint32_t state, CodeRange codes) const;

  bool matches(std::u32string_view text) const;

  // For each state, the fewest characters after which it accepts, or kUnbounded.
  std::vector<std::uint32_t> distances() const;

  std::vector<State> states;
};

using SharedAutomaton = std::shared_ptr<const Automaton>;

// Bounds the time and memory spent on automata, which may grow exponentially with their description. Past it, and for
// whatever else an automaton cannot express, functions throw ErrorKind::unsupported with a reason to put in a sentence.
class Budget {
 public:
  static constexpr std::size_t kMaxStates = 20'000;  // of one automaton
  static constexpr std::size_t kMaxSteps = 50'000'000;
  static constexpr std::size_t kStepsPerState = 32;

  void spend(std::size_t steps);
  // For an automaton that has `states` so far.
  void spend_on_state(std::size_t states);

 private:
  std::size_t steps_left_ = kMaxSteps;
};

// Drops the states that lead to none that accepts.
Automaton trimmed(Automaton automaton);

// Makes an automaton with a state for each Key that can be reached. `visit(key, add_edge)` says whether the state
// accepts, and calls `add_edge(codes, next_key)` in rising order.
template <typename Key, typename Visit>
Automaton explore(const Key& start, Budget& budget, Visit visit) {
  std::map<Key, std::uint32_t> numbers{{start, 0}};
  std::vector<const Key*> keys{&numbers.begin()->first};
  Automaton automaton;
  while (automaton.states.size() < keys.size()) {
    budget.spend_on_state(keys.size());
    std::vector<Automaton::Edge> edges;
    const bool accepts = visit(*keys[automaton.states.size()], [&](CodeRange codes, const Key& next) {
      budget.spend(1);
      const auto [entry, is_new] = numbers.try_emplace(next, static_cast<std::uint32_t>(keys.size()));
      if (is_new) keys.push_back(&entry->first);
      if (!edges.empty() && edges.back().target == entry->second && edges.back().codes.last + 1 == codes.first) {
        edges.back().codes.last = codes.last;
      } else {
        edges.push_back({codes, entry->second});
      }
    });
    automaton.states.push_back({std::move(edges), accepts});
  }
  return trimmed(std::move(automaton));
}

const SharedAutomaton& any_text();

Automaton one_of(std::vector<std::u32string> words);
Automaton intersection(const Automaton& a, const Automaton& b, Budget& budget);
Automaton complement(const Automaton& automaton, Budget& budget);

// The texts in which no marker occurs, and in which none would if `suffix` followed.
Automaton text_without(std::span<const std::u32string> markers, std::u32string_view suffix, Budget& budget);

// Bad bytes are read as U+FFFD.
std::u32string code_points(std::string_view text);

}  // namespace scoria::grammar
