#include "text/grammar/text.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/utf8.hpp"

namespace scoria::grammar {
namespace {

using Part = Text::Place::Part;
using Stage = Spelling::Stage;

constexpr std::size_t kMaxLengthCells = 1'000'000;
constexpr unsigned kLastAscii = 0x7F;
constexpr unsigned kLastByte = 0xFF;

ByteSet byte_range(unsigned first, unsigned last) {
  return ~ByteSet() >> (kLastByte - (last - first)) << first;
}

bool is_between_characters(const Text::Place& place) {
  return place.part == Part::inside && place.followers == 0 && place.spelling.stage == Stage::none;
}

}  // namespace

Text::Text(SharedAutomaton automaton, Form form) : automaton_(std::move(automaton)), form_(form) {}

Text::Text(SharedAutomaton automaton, Form form, Bounds length, Budget& budget)
    : automaton_(std::move(automaton)), form_(form), length_(length) {
  if (length.min == 0 && length.max == kUnbounded) return;
  const std::vector<Automaton::State>& states = automaton_->states;
  budget.spend(states.size());
  excess_.push_back(automaton_->distances());
  std::map<std::vector<std::uint32_t>, std::size_t> numbers;
  while (excess_.size() <= length.min) {
    if (excess_.size() * states.size() > kMaxLengthCells) {
      fail(ErrorKind::unsupported, "times the states of its pattern or format, it is more than {}", kMaxLengthCells);
    }
    numbers.emplace(excess_.back(), excess_.size() - 1);
    std::vector<std::uint32_t> row(states.size(), kUnbounded);
    for (std::size_t state = 0; state < states.size(); ++state) {
      budget.spend(states[state].edges.size() + 1);
      for (const auto& edge : states[state].edges) row[state] = std::min(row[state], excess_.back()[edge.target]);
    }
    if (const auto same = numbers.find(row); same != numbers.end()) {
      cycle_start_ = same->second;
      break;
    }
    excess_.push_back(std::move(row));
  }
}

bool Text::is_endless() const {
  const auto is_last = [](const Automaton::State& state) { return state.edges.empty(); };
  return length_.max == kUnbounded && std::ranges::none_of(automaton_->states, is_last);
}

Text::Place Text::start() const {
  return {.count = excess_.empty() ? kUnbounded : 0,
          .part = form_ == Form::json_string ? Part::before_quote : Part::inside};
}

bool Text::may_end(const Place& place) const {
  return form_ == Form::json_string ? place.part == Part::after_quote : accepts(place);
}

std::optional<Text::Place> Text::read(Place place, std::uint8_t byte, std::string* value) const {
  const bool is_quote = form_ == Form::json_string && byte == '"';
  if (place.part != Part::inside) {
    if (!is_quote || place.part == Part::after_quote) return std::nullopt;
    place.part = Part::inside;
    return place;
  }
  if (is_quote && accepts(place)) return Place{.part = Part::after_quote};

  if (value != nullptr && byte > kLastAscii) *value += static_cast<char>(byte);
  if (place.followers > 0) {
    --place.followers;
    return is_follower(byte) ? std::optional(place) : std::nullopt;
  }
  const std::optional<Spelling> spelling = place.spelling.read(byte, form_ == Form::json_string);
  if (!spelling) return std::nullopt;
  if (value != nullptr && byte <= kLastAscii && spelling->stage == Stage::complete) append_utf8(*value, spelling->code);
  return read_spelling(place, *spelling);
}

std::optional<Text::Place> Text::read_spelling(Place place, const Spelling& spelling) const {
  const std::uint32_t count = counted(place.count);
  if (spelling.stage == Stage::complete) {
    const auto edges = automaton_->edges(place.state, {spelling.code, spelling.code});
    if (edges.empty() || !can_finish(edges.front().target, count)) return std::nullopt;
    return Place{.state = edges.front().target, .count = count};
  }
  for (const CodeRange& codes : spelling.candidates()) {
    if (codes.first > codes.last) continue;
    for (const Automaton::Edge& edge : automaton_->edges(place.state, codes)) {
      if (!can_finish(edge.target, count)) continue;
      // Forgetting which character it is lets thousands of them share a place.
      if (edge.codes.first <= codes.first && codes.last <= edge.codes.last && spelling.takes_any_followers()) {
        return Place{.state = edge.target, .count = count, .followers = spelling.missing};
      }
      place.spelling = spelling;
      return place;
    }
  }
  return std::nullopt;
}

ByteSet Text::next_bytes(const Place& place) const {
  ByteSet bytes;
  if (place.part != Part::inside) return bytes.set('"', place.part == Part::before_quote);
  if (place.followers > 0 || place.spelling.stage == Stage::utf8) return byte_range(kFirstFollower, kLastFollower);
  if (place.spelling.stage != Stage::none) return byte_range(0, kLastAscii);

  if (form_ == Form::json_string) bytes.set('"').set('\\');
  for (const auto& [codes, target] : automaton_->states[place.state].edges) {
    if (codes.first <= kLastAscii) bytes |= byte_range(codes.first, std::min<unsigned>(codes.last, kLastAscii));
    if (codes.last > kLastAscii) return bytes | byte_range(kLastFollower + 1, kLastByte);
  }
  return bytes;
}

Text::Place Text::blurred(Place place, std::size_t bytes) const {
  // From any state, the shortest way to accept passes each state at most once.
  const std::size_t reach = place.count + bytes + automaton_->states.size();
  if (place.part == Part::inside && place.count >= length_.min && reach < length_.max) place.count = kUnbounded;
  return place;
}

Room Text::room(const Place& place, std::span<const CodeRange> characters, std::uint32_t horizon) const {
  Room room;
  if (!is_between_characters(place)) return room;
  std::vector<std::uint32_t> states{place.state};
  std::vector<std::uint32_t> next;
  for (std::uint32_t count = counted(place.count); room.sure < horizon; count = counted(count), ++room.sure) {
    bool takes_all = true;
    for (const std::uint32_t state : states) {
      for (const CodeRange& codes : characters) {
        char32_t uncovered = codes.first;
        for (const Automaton::Edge& edge : automaton_->edges(state, codes)) {
          if (!can_finish(edge.target, count)) continue;
          if (edge.codes.first <= uncovered) uncovered = edge.codes.last + 1;
          if (next.empty() || next.back() != edge.target) next.push_back(edge.target);
        }
        takes_all &= uncovered > codes.last;
      }
    }
    // Only a quote ends a JSON string, whereas plain text may leave the characters to the rule after it.
    if (next.empty() && form_ == Form::json_string) room.most = room.sure;
    if (!takes_all) break;
    std::ranges::sort(next);
    next.erase(std::ranges::unique(next).begin(), next.end());
    if (count == kUnbounded && next == states) return {.sure = horizon};
    states.swap(next);
    next.clear();
  }
  return room;
}

// The count after one more character.
std::uint32_t Text::counted(std::uint32_t count) const {
  return count == kUnbounded || (length_.max == kUnbounded && count + 1 >= length_.min) ? kUnbounded : count + 1;
}

bool Text::can_finish(std::uint32_t state, std::uint32_t count) const {
  if (count == kUnbounded || excess_.empty()) return true;
  const std::uint32_t needed = length_.min - std::min(count, length_.min);
  const std::size_t row =
      needed < excess_.size() ? needed : cycle_start_ + (needed - cycle_start_) % (excess_.size() - cycle_start_);
  const std::uint32_t excess = excess_[row][state];
  return excess != kUnbounded && std::uint64_t{count} + needed + excess <= length_.max;
}

bool Text::accepts(const Place& place) const {
  return is_between_characters(place) && automaton_->states[place.state].accepts && place.count >= length_.min;
}

}  // namespace scoria::grammar
