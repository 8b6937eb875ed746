// Tells a reply's reasoning, answer and tool calls apart, as it streams.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/marked_text.hpp"
#include "text/reply/call_parser.hpp"
#include "text/reply/reply_format.hpp"
#include "text/reply/reply_piece.hpp"
#include "text/reply/reply_rules.hpp"

namespace scoria {

// Holds back what may be the start of a marker, and drops the white space around markers. The pieces join to the same
// texts wherever the tokens divide the reply.
class ReplyParser {
 public:
  // For a reply that is all answer.
  ReplyParser() = default;

  // For the reply to `prompt`. Calls are looked for only if the rules allow some.
  ReplyParser(ReplyFormat format, const MarkedText& prompt, const ReplyRules& rules = {});

  // These append the pieces that have become certain. `text` is whole characters.
  void push_text(std::string_view text, std::vector<ReplyPiece>& pieces);
  // A control token's name counts towards markers. It is shown only in arguments, or as what is left of a broken call.
  void push_control(std::string_view name, std::vector<ReplyPiece>& pieces);
  void finish(std::vector<ReplyPiece>& pieces);

  // The reply has said all that the rules allow: stop generating, and call finish().
  bool done() const { return calls_.over_limit(); }

  bool in_reasoning() const { return part_ == ReplyPart::reasoning; }

 private:
  void push(std::string_view text, bool visible, std::vector<ReplyPiece>& pieces);
  void scan(bool more_to_come, std::vector<ReplyPiece>& pieces);
  // Reads a marker or a byte at unread_[at], and returns the length. Nothing if that depends on what is to come.
  std::optional<std::size_t> read(std::size_t at, bool more_to_come, std::vector<ReplyPiece>& pieces);
  bool may_open_call() const;
  void take_rejected_call(std::vector<ReplyPiece>& pieces);
  void enter(ReplyPart part);
  void take(char byte, std::vector<ReplyPiece>& pieces);
  void emit(std::string_view text, std::vector<ReplyPiece>& pieces) const;

  std::span<const ReplyMarker> markers_;
  CallParser calls_;
  bool answer_is_json_ = false;  // so any marker in it is part of a string
  ReplyPart part_ = ReplyPart::answer;
  std::string unread_;
  std::vector<bool> visible_;  // for each byte of unread_
  std::string spaces_;         // read, and shown only if text follows them
  bool after_marker_ = false;  // with only white space since
};

}  // namespace scoria
