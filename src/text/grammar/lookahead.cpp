#include "text/grammar/lookahead.hpp"

namespace scoria::grammar {

Lookahead::Lookahead(Parser& parser) : parser_(&parser), next_bytes_(2), table_(kRowSize, kUnexplored) {
  positions_.add({});
  states_.push_back({.row = kRowSize});
  table_.resize(2 * kRowSize, kUnknown);
}

Lookahead::State Lookahead::enter(Parser::Position position) {
  if (position.empty()) return kForbidden;
  if (is_full()) return kUnknown;
  for (const Frame& frame : position) {
    if (frame.keys != KeyLog::kEmpty && frame.step == kInDoubtfulKey) return kUnknown;
  }
  const std::uint32_t state = positions_.add(position);
  if (state == states_.size()) states_.emplace_back();
  return static_cast<State>(state);
}

void Lookahead::add_row(State state) {
  const Parser::Sequel& sequel = parser_->sequel(positions_[state]);
  states_[state] = {static_cast<std::uint32_t>(table_.size()), &sequel};
  next_bytes_.push_back(parser_->next_bytes(positions_[state], sequel));
  table_.resize(table_.size() + kRowSize, kUnexplored);
}

Lookahead::State Lookahead::explore(State state, std::uint8_t byte) {
  if (states_[state].sequel == nullptr) add_row(state);
  const auto [row, sequel] = states_[state];
  State target = kForbidden;
  if (next_bytes_[row / kRowSize][byte]) {
    parser_->read(positions_[state], *sequel, byte, Recall::forgetful, scratch_);
    target = enter(scratch_);
  }
  table_[row + byte] = target;
  return target;
}

}  // namespace scoria::grammar
