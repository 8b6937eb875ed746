// Reads bytes by a grammar. A position is the set of frames that took the last byte.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "text/grammar/frame.hpp"
#include "text/grammar/prediction.hpp"

namespace scoria::grammar {

class Parser {
 public:
  using Position = std::span<const Frame>;

  // What may begin at a position, since rules may end there.
  struct Sequel : Prediction {
    ByteSet first_bytes;
  };

  explicit Parser(Grammar grammar) : grammar_(std::move(grammar)) {}

  Frames start() const { return {{.rule = grammar_.root()}}; }

  // Valid until compact().
  const Sequel& sequel(Position position);

  // Holds at least the bytes that read() takes.
  ByteSet next_bytes(Position position, const Sequel& sequel) const;

  // Sets `next` to the position after the byte, which is empty if the grammar forbids it.
  void read(Position position, const Sequel& sequel, std::uint8_t byte, Recall recall, Frames& next);
  Frames read(Frames position, std::string_view bytes);

  // What is still to come of each marker that may be written here.
  std::vector<std::string_view> open_markers(Position position);
  Frames read_control(Position position, std::string_view name);

  // As those of Text.
  Room room(Position position, std::span<const CodeRange> characters, std::uint32_t horizon);
  Frames blurred(Frames position, std::size_t bytes) const;

  // The memory that compact() may free.
  std::size_t bytes() const { return stacks_.bytes() + endings_.bytes() + sequel_bytes_; }

  // Forgets all that the position does not need, which makes every other one invalid.
  void compact(Frames& position);

 private:
  const Node& node(const Frame& frame) const { return grammar_.rules()[frame.rule]; }
  void limit_readings(Frames& frames) const;
  const Text* text_of(const Frame& frame) const;
  std::string_view rest_of_marker(const Frame& frame) const;
  ByteSet next_bytes(const Frame& frame) const;
  std::optional<Frame> ending(const Frame& frame) const;
  bool has_new_key(const Frame& frame, const Members& members) const;
  std::optional<Frame> read(Frame frame, std::uint8_t byte, Recall recall);

  Grammar grammar_;
  Stacks stacks_;
  KeyLog keys_;
  Interner<Frame> endings_;
  std::deque<Sequel> sequels_;  // one for each list of endings
  std::size_t sequel_bytes_ = 0;
};

}  // namespace scoria::grammar
