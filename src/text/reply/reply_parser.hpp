// Tells a reply's reasoning from its answer, as it streams.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/marked_text.hpp"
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

  // For the reply to `prompt`, whose last marker may already have opened or closed the reasoning.
  ReplyParser(ReplyFormat format, const MarkedText& prompt, const ReplyRules& rules = {});

  // These append the pieces that have become certain. `text` is whole characters.
  void push_text(std::string_view text, std::vector<ReplyPiece>& pieces);
  // A control token's name counts towards markers, but is never shown.
  void push_control(std::string_view name, std::vector<ReplyPiece>& pieces);
  void finish(std::vector<ReplyPiece>& pieces);

  // The reply has said all that the rules allow: stop generating, and call finish().
  bool done() const { return done_; }

 private:
  void push(std::string_view text, bool visible, std::vector<ReplyPiece>& pieces);
  void scan(bool more_to_come, std::vector<ReplyPiece>& pieces);
  bool applies(const ReplyMarker& marker) const;
  bool may_become_marker(std::string_view text) const;
  const ReplyMarker* longest_marker_at(std::string_view text) const;
  void enter(ReplyPart part);
  void take(char byte, std::vector<ReplyPiece>& pieces);
  void emit(std::string_view text, std::vector<ReplyPiece>& pieces) const;

  std::span<const ReplyMarker> format_;
  bool done_ = false;
  ReplyPart part_ = ReplyPart::answer;
  std::string unread_;
  std::vector<bool> visible_;  // for each byte of unread_
  std::string spaces_;         // read, and shown only if text follows them
  bool after_marker_ = false;  // with only white space since
};

}  // namespace scoria
