// The rule for a run of characters: those that an automaton accepts, within bounds on their number.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "text/grammar/automaton.hpp"
#include "text/grammar/spelling.hpp"

namespace scoria::grammar {

using ByteSet = std::bitset<256>;

// How many characters of some class a text takes next, whichever of them they are.
struct Room {
  std::uint32_t sure = 0;           // any run this long is taken
  std::uint32_t most = kUnbounded;  // no longer one is
};

// Never lets a byte through after which the text could not be finished. Lengths are counted, and not unrolled.
class Text {
 public:
  enum class Form : std::uint8_t {
    plain,
    word_list,  // plain, and so narrow that few tokens are tried
    json_string,
  };

  struct Place {
    enum class Part : std::uint16_t { before_quote, inside, after_quote };

    auto operator<=>(const Place&) const = default;

    std::uint32_t state = 0;
    std::uint32_t count = 0;  // of characters; kUnbounded once it cannot matter
    Spelling spelling;
    Part part = Part::inside;
    std::uint16_t followers = 0;  // bytes to pass over, of a character that is already counted
  };

  explicit Text(SharedAutomaton automaton, Form form = Form::plain);
  Text(SharedAutomaton automaton, Form form, Bounds length, Budget& budget);

  auto operator<=>(const Text&) const = default;

  Form form() const { return form_; }
  bool can_match() const { return !automaton_->states.empty() && can_finish(0, 0); }

  // Whether every beginning of a text has endless ways to go on.
  bool is_endless() const;

  Place start() const;
  bool may_end(const Place& place) const;

  // What the byte adds to the text's value, which has no quotes or escapes, is appended to `value`.
  std::optional<Place> read(Place place, std::uint8_t byte, std::string* value = nullptr) const;

  // Holds at least the bytes that read() takes.
  ByteSet next_bytes(const Place& place) const;

  // A place that behaves the same for the next `bytes`, and is shared by as many others as possible.
  Place blurred(Place place, std::size_t bytes) const;

  // Looks `horizon` characters ahead. The class holds none that JSON escapes.
  Room room(const Place& place, std::span<const CodeRange> characters, std::uint32_t horizon) const;

 private:
  std::uint32_t counted(std::uint32_t count) const;
  bool can_finish(std::uint32_t state, std::uint32_t count) const;
  bool accepts(const Place& place) const;
  std::optional<Place> read_spelling(Place place, const Spelling& spelling) const;

  SharedAutomaton automaton_;
  Form form_;
  Bounds length_;

  // Row k says by how much each state's shortest way to accept, among those of k characters or more, is longer than k.
  // If the rows end before the minimum length, they go on as from `cycle_start_`.
  std::vector<std::vector<std::uint32_t>> excess_;
  std::size_t cycle_start_ = 0;
};

}  // namespace scoria::grammar
