// A parser's positions as the states of an automaton over bytes, which is built only as far as tokens lead into it.
#pragma once

#include <cstdint>
#include <vector>

#include "text/grammar/parser.hpp"

namespace scoria::grammar {

class Lookahead {
 public:
  using State = std::uint16_t;

  static constexpr State kForbidden = 0xFFFE;
  // Only the parser can tell: a key was forgotten, or the automaton is full.
  static constexpr State kUnknown = 0;

  static constexpr std::size_t kMaxBytes = 8 << 20;

  explicit Lookahead(Parser& parser);

  State enter(Parser::Position position);

  // `state` is not kForbidden.
  State next(State state, std::uint8_t byte) {
    const State known = table_[states_[state].row + byte];
    return known == kUnexplored ? explore(state, byte) : known;
  }

  std::size_t bytes() const { return positions_.bytes() + table_.size() * sizeof(State); }
  bool is_full() const { return states_.size() == kForbidden || bytes() > kMaxBytes; }

 private:
  static constexpr State kUnexplored = 0xFFFF;
  static constexpr std::size_t kRowSize = 256;

  struct Entry {
    std::uint32_t row = 0;  // where it starts in the table; the first one stays unexplored, for states never left
    const Parser::Sequel* sequel = nullptr;
  };

  void add_row(State state);
  State explore(State state, std::uint8_t byte);

  Parser* parser_;
  Interner<Frame> positions_;
  std::vector<Entry> states_;
  std::vector<ByteSet> next_bytes_;  // for each row
  std::vector<State> table_;
  Frames scratch_;
};

}  // namespace scoria::grammar
