#include "text/grammar/parser.hpp"

#include <utility>

namespace scoria::grammar {
namespace {

constexpr std::size_t kMaxOpenTexts = 64;

template <typename Action>
void for_each_frame(Parser::Position position, const Parser::Sequel& sequel, Action action) {
  for (const Frame& frame : position) action(frame);
  for (const Frame& frame : sequel.frames) action(frame);
}

}  // namespace

const Parser::Sequel& Parser::sequel(Position position) {
  Frames endings;
  for (const Frame& frame : position) {
    if (const std::optional<Frame> ended = ending(frame)) endings.push_back(*ended);
  }
  normalize(endings);
  const std::uint32_t id = endings_.add(endings);
  if (id == sequels_.size()) {
    Sequel& sequel = sequels_.emplace_back(Sequel{predict(endings, grammar_.rules(), stacks_, keys_)});
    limit_readings(sequel.frames);
    for (const Frame& frame : sequel.frames) sequel.first_bytes |= next_bytes(frame);
    sequel_bytes_ += sizeof(Sequel) + sequel.frames.size() * sizeof(Frame);
  }
  return sequels_[id];
}

ByteSet Parser::next_bytes(Position position, const Sequel& sequel) const {
  ByteSet bytes = sequel.first_bytes;
  for (const Frame& frame : position) bytes |= next_bytes(frame);
  return bytes;
}

void Parser::read(Position position, const Sequel& sequel, std::uint8_t byte, Recall recall, Frames& next) {
  next.clear();
  const auto read_each = [&](Position frames) {
    for (const Frame& frame : frames) {
      if (const std::optional<Frame> after = read(frame, byte, recall)) next.push_back(*after);
    }
  };
  read_each(position);
  if (sequel.first_bytes[byte]) read_each(sequel.frames);
  normalize(next);
}

Frames Parser::read(Frames position, std::string_view bytes) {
  Frames next;
  for (const char byte : bytes) {
    read(position, sequel(position), static_cast<std::uint8_t>(byte), Recall::exact, next);
    std::swap(position, next);
  }
  return position;
}

std::vector<std::string_view> Parser::open_markers(Position position) {
  std::vector<std::string_view> rests;
  for_each_frame(position, sequel(position), [&](const Frame& frame) {
    if (const std::string_view rest = rest_of_marker(frame); !rest.empty()) rests.push_back(rest);
  });
  return rests;
}

Frames Parser::read_control(Position position, std::string_view name) {
  Frames next;
  for_each_frame(position, sequel(position), [&](Frame frame) {
    if (!rest_of_marker(frame).starts_with(name)) return;
    frame.step += static_cast<std::uint32_t>(name.size());
    next.push_back(frame);
  });
  normalize(next);
  return next;
}

Room Parser::room(Position position, std::span<const CodeRange> characters, std::uint32_t horizon) {
  Room all{.most = 0};
  for_each_frame(position, sequel(position), [&](const Frame& frame) {
    const Text* text = text_of(frame);
    const Room room = text != nullptr && all.sure < horizon ? text->room(frame.place, characters, horizon) : Room{};
    all = {std::max(all.sure, room.sure), std::max(all.most, room.most)};
  });
  return all;
}

Frames Parser::blurred(Frames position, std::size_t bytes) const {
  for (Frame& frame : position) {
    if (const Text* text = text_of(frame)) frame.place = text->blurred(frame.place, bytes);
  }
  normalize(position);
  return position;
}

void Parser::compact(Frames& position) {
  std::vector<bool> needed(stacks_.size());
  const auto mark = [&](Position frames) {
    for (const Frame& frame : frames) {
      if (frame.callers != Frame::kOutside) needed[frame.callers] = true;
    }
  };
  mark(position);
  for (std::uint32_t id = stacks_.size(); id-- > 0;) {
    if (needed[id]) mark(stacks_[id]);
  }

  Stacks kept;
  std::vector<std::uint32_t> new_ids(stacks_.size());
  const auto renumbered = [&](Position old) {
    Frames frames(old.begin(), old.end());
    for (Frame& frame : frames) {
      if (frame.callers != Frame::kOutside) frame.callers = new_ids[frame.callers];
    }
    return frames;
  };
  for (std::uint32_t id = 0; id < stacks_.size(); ++id) {
    if (needed[id]) new_ids[id] = kept.add(renumbered(stacks_[id]));
  }
  position = renumbered(position);
  stacks_ = std::move(kept);
  endings_ = {};
  sequels_.clear();
  sequel_bytes_ = 0;
}

// Each text that is open multiplies the work for a mask. Every reading leads to a valid end, so some can be given up.
void Parser::limit_readings(Frames& frames) const {
  normalize(frames);
  std::size_t texts = 0;
  Frames kept;
  for (const Frame& frame : frames) {
    const Text* text = text_of(frame);
    if (text == nullptr || text->form() == Text::Form::word_list || ++texts <= kMaxOpenTexts) kept.push_back(frame);
  }
  frames = std::move(kept);
}

// Of the frames of a Members rule, only those within a key ever wait for a byte.
const Text* Parser::text_of(const Frame& frame) const {
  if (const auto* members = std::get_if<Members>(&node(frame))) return &members->unlisted->key;
  return std::get_if<Text>(&node(frame));
}

std::string_view Parser::rest_of_marker(const Frame& frame) const {
  const auto* literal = std::get_if<Literal>(&node(frame));
  return literal != nullptr && literal->is_marker ? std::string_view(literal->bytes).substr(frame.step) : "";
}

ByteSet Parser::next_bytes(const Frame& frame) const {
  if (const Text* text = text_of(frame)) return text->next_bytes(frame.place);
  ByteSet bytes;
  const auto* literal = std::get_if<Literal>(&node(frame));
  if (literal != nullptr && frame.step < literal->bytes.size()) {
    bytes.set(static_cast<std::uint8_t>(literal->bytes[frame.step]));
  }
  return bytes;
}

// How the frame goes on without a byte, if it can.
std::optional<Frame> Parser::ending(const Frame& frame) const {
  if (frame.rule == grammar_.root()) return frame;
  const Text* text = text_of(frame);
  if (text != nullptr ? !text->may_end(frame.place) : frame.step < std::get<Literal>(node(frame)).bytes.size()) {
    return std::nullopt;
  }
  const auto* members = std::get_if<Members>(&node(frame));
  if (members == nullptr) return Frame::returning_to(frame.callers);
  return has_new_key(frame, *members) ? std::optional(frame) : std::nullopt;
}

bool Parser::has_new_key(const Frame& frame, const Members& members) const {
  return frame.key == KeyLog::kForgotten ||
         !(keys_.is_listed(frame.key, members) || keys_.has_unlisted(frame.keys, frame.key));
}

std::optional<Frame> Parser::read(Frame frame, std::uint8_t byte, Recall recall) {
  if (const auto* literal = std::get_if<Literal>(&node(frame))) {
    if (!std::string_view(literal->bytes).substr(frame.step).starts_with(static_cast<char>(byte))) return std::nullopt;
    ++frame.step;
    return frame;
  }
  const Text* text = text_of(frame);
  if (text == nullptr) return std::nullopt;
  const auto* members = std::get_if<Members>(&node(frame));
  std::string key_bytes;
  const std::optional<Text::Place> place = text->read(frame.place, byte, members != nullptr ? &key_bytes : nullptr);
  if (!place) return std::nullopt;
  frame.place = *place;
  if (members == nullptr) return frame;
  frame.key = keys_.extended(frame.key, key_bytes, recall);
  if (place->part == Text::Place::Part::after_quote && !has_new_key(frame, *members)) return std::nullopt;
  return frame;
}

}  // namespace scoria::grammar
