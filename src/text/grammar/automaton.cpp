#include "text/grammar/automaton.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::grammar {
namespace {

// The longest end of `text` with which a marker begins: all that a search has to remember. None if a marker is
// complete.
std::optional<std::u32string> begun_marker(std::span<const std::u32string> markers, std::u32string_view text) {
  if (std::ranges::any_of(markers, [&](const auto& marker) { return text.ends_with(marker); })) return std::nullopt;
  while (!text.empty() && std::ranges::none_of(markers, [&](const auto& marker) { return marker.starts_with(text); })) {
    text.remove_prefix(1);
  }
  return std::u32string(text);
}

}  // namespace

std::span<const Automaton::Edge> Automaton::edges(std::uint32_t state, CodeRange codes) const {
  const std::vector<Edge>& all = states[state].edges;
  const auto first = std::ranges::partition_point(all, [&](const Edge& edge) { return edge.codes.last < codes.first; });
  return {first, std::find_if(first, all.end(), [&](const Edge& edge) { return edge.codes.first > codes.last; })};
}

bool Automaton::matches(std::u32string_view text) const {
  if (states.empty()) return false;
  std::uint32_t state = 0;
  for (const char32_t code : text) {
    const std::span<const Edge> found = edges(state, {code, code});
    if (found.empty()) return false;
    state = found.front().target;
  }
  return states[state].accepts;
}

std::vector<std::uint32_t> Automaton::distances() const {
  std::vector<std::vector<std::uint32_t>> sources(states.size());
  std::vector<std::uint32_t> distances(states.size(), kUnbounded);
  std::vector<std::uint32_t> queue;
  for (std::uint32_t state = 0; state < states.size(); ++state) {
    for (const Edge& edge : states[state].edges) sources[edge.target].push_back(state);
    if (!states[state].accepts) continue;
    distances[state] = 0;
    queue.push_back(state);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::uint32_t source : sources[queue[next]]) {
      if (distances[source] != kUnbounded) continue;
      distances[source] = distances[queue[next]] + 1;
      queue.push_back(source);
    }
  }
  return distances;
}

void Budget::spend(std::size_t steps) {
  if (steps > steps_left_) {
    fail(ErrorKind::unsupported, "the request's patterns and bounds take more than {} steps to build", kMaxSteps);
  }
  steps_left_ -= steps;
}

void Budget::spend_on_state(std::size_t states) {
  if (states > kMaxStates) fail(ErrorKind::unsupported, "it needs an automaton of more than {} states", kMaxStates);
  spend(kStepsPerState);
}

Automaton trimmed(Automaton automaton) {
  for (Automaton::State& state : automaton.states) {
    std::erase_if(state.edges, [](const Automaton::Edge& edge) {
      return edge.codes.first >= kFirstSurrogate && edge.codes.last <= kLastSurrogate;  // no text holds one
    });
  }
  const std::vector<std::uint32_t> distances = automaton.distances();
  if (distances.front() == kUnbounded) return {};

  Automaton result;
  std::vector<std::uint32_t> numbers(distances.size(), kUnbounded);
  for (std::size_t state = 0; state < distances.size(); ++state) {
    if (distances[state] == kUnbounded) continue;
    numbers[state] = static_cast<std::uint32_t>(result.states.size());
    result.states.push_back(std::move(automaton.states[state]));
  }
  for (Automaton::State& state : result.states) {
    for (Automaton::Edge& edge : state.edges) edge.target = numbers[edge.target];
    std::erase_if(state.edges, [](const Automaton::Edge& edge) { return edge.target == kUnbounded; });
  }
  return result;
}

const SharedAutomaton& any_text() {
  static const auto automaton =
      std::make_shared<const Automaton>(Automaton{.states = {{.edges = {{{0, kLastCode}, 0}}, .accepts = true}}});
  return automaton;
}

Automaton one_of(std::vector<std::u32string> words) {
  std::ranges::sort(words);  // so a word can share only the last edge of a state
  Automaton trie;
  if (!words.empty()) trie.states.emplace_back();
  for (const std::u32string& word : words) {
    std::uint32_t state = 0;
    for (const char32_t code : word) {
      if (trie.edges(state, {code, code}).empty()) {
        trie.states[state].edges.push_back({{code, code}, static_cast<std::uint32_t>(trie.states.size())});
        trie.states.emplace_back();
      }
      state = trie.states[state].edges.back().target;
    }
    trie.states[state].accepts = true;
  }
  return trie;
}

Automaton intersection(const Automaton& a, const Automaton& b, Budget& budget) {
  if (a.states.empty() || b.states.empty()) return {};
  using Pair = std::pair<std::uint32_t, std::uint32_t>;
  return explore(Pair{0, 0}, budget, [&](const Pair& pair, auto add_edge) {
    budget.spend(a.states[pair.first].edges.size());
    for (const auto& [codes, target] : a.states[pair.first].edges) {
      for (const Automaton::Edge& other : b.edges(pair.second, codes)) {
        add_edge({std::max(codes.first, other.codes.first), std::min(codes.last, other.codes.last)},
                 {target, other.target});
      }
    }
    return a.states[pair.first].accepts && b.states[pair.second].accepts;
  });
}

Automaton complement(const Automaton& automaton, Budget& budget) {
  const auto no_match = static_cast<std::uint32_t>(automaton.states.size());
  const Automaton::State without_edges;
  return explore(std::uint32_t{0}, budget, [&](std::uint32_t number, auto add_edge) {
    const Automaton::State& state = number == no_match ? without_edges : automaton.states[number];
    char32_t next = 0;
    for (const auto& [codes, target] : state.edges) {
      if (next < codes.first) add_edge({next, codes.first - 1}, no_match);
      add_edge(codes, target);
      next = codes.last + 1;
    }
    if (next <= kLastCode) add_edge({next, kLastCode}, no_match);
    return !state.accepts;
  });
}

Automaton text_without(std::span<const std::u32string> markers, std::u32string_view suffix, Budget& budget) {
  std::set<char32_t> alphabet;
  for (const std::u32string& marker : markers) alphabet.insert(marker.begin(), marker.end());

  return explore(std::u32string(), budget, [&](const std::u32string& begun, auto add_edge) {
    budget.spend((alphabet.size() + suffix.size()) * (begun.size() + 1) * markers.size());
    char32_t next = 0;
    for (const char32_t code : alphabet) {
      if (next < code) add_edge({next, code - 1}, {});
      if (const auto longer = begun_marker(markers, begun + code)) add_edge({code, code}, *longer);
      next = code + 1;
    }
    if (next <= kLastCode) add_edge({next, kLastCode}, {});

    std::optional<std::u32string> ahead = begun;
    for (std::size_t i = 0; ahead && i < suffix.size(); ++i) ahead = begun_marker(markers, *ahead + suffix[i]);
    return ahead.has_value();
  });
}

std::u32string code_points(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    codes += character.code;
    text.remove_prefix(character.size);
  }
  return codes;
}

}  // namespace scoria::grammar
