#include "text/reply/reply_parser.hpp"

#include <utility>

namespace scoria {
namespace {

template <typename Kind>
void append(std::string_view text, std::vector<ReplyPiece>& pieces) {
  if (pieces.empty() || !std::holds_alternative<Kind>(pieces.back())) pieces.emplace_back(Kind{});
  std::get<Kind>(pieces.back()).text += text;
}

}  // namespace

ReplyParser::ReplyParser(ReplyFormat format, const MarkedText& prompt, const ReplyRules& rules)
    : markers_(format.markers),
      calls_(call_syntax_under(rules, format.calls), rules),
      answer_is_json_(rules.answer_schema != nullptr) {
  if (markers_.empty() && calls_.syntax() == nullptr) return;
  part_ = format.first_part(prompt);
  after_marker_ = part_ != ReplyPart::opening;
}

void ReplyParser::push_text(std::string_view text, std::vector<ReplyPiece>& pieces) {
  push(text, true, pieces);
}

void ReplyParser::push_control(std::string_view name, std::vector<ReplyPiece>& pieces) {
  push(name, calls_.is_in_markers(name), pieces);
}

void ReplyParser::finish(std::vector<ReplyPiece>& pieces) {
  scan(false, pieces);
  if (done()) return;
  calls_.finish(pieces);
  take_rejected_call(pieces);
  if (!after_marker_) emit(std::exchange(spaces_, {}), pieces);
}

void ReplyParser::push(std::string_view text, bool visible, std::vector<ReplyPiece>& pieces) {
  unread_ += text;
  visible_.resize(unread_.size(), visible);
  scan(true, pieces);
}

void ReplyParser::scan(bool more_to_come, std::vector<ReplyPiece>& pieces) {
  std::size_t at = 0;
  while (at < unread_.size() && !done()) {
    const auto length = read(at, more_to_come, pieces);
    if (!length) break;
    at += *length;
  }
  unread_.erase(0, at);
  visible_.erase(visible_.begin(), visible_.begin() + static_cast<std::ptrdiff_t>(at));
}

std::optional<std::size_t> ReplyParser::read(std::size_t at, bool more_to_come, std::vector<ReplyPiece>& pieces) {
  const std::string_view text = std::string_view(unread_).substr(at);
  if (calls_.in_call() || may_open_call()) {
    const auto marker = calls_.marker_at(text);
    if (marker.undecided && more_to_come) return std::nullopt;
    if (calls_.in_call() || marker.length > 0) {
      const int calls_before = calls_.count();
      const std::size_t length = calls_.read(text, marker, pieces);
      if (calls_.count() > calls_before) enter(ReplyPart::gap);
      if (!calls_.in_call()) take_rejected_call(pieces);
      return length;
    }
  }
  const auto marker = find_marker(markers_, text, [&](ReplyPart from) { return holds_in(from, part_); });
  if (marker.undecided && more_to_come) return std::nullopt;
  if (marker.length > 0) {
    enter(marker.to);
    return marker.length;
  }
  if (visible_[at]) take(text.front(), pieces);
  return 1;
}

bool ReplyParser::may_open_call() const {
  if (calls_.syntax() == nullptr || part_ == ReplyPart::reasoning) return false;
  const bool in_answer = part_ == ReplyPart::answer || part_ == ReplyPart::enclosed_answer;
  return !in_answer || (calls_.syntax()->place == CallPlace::anywhere && !answer_is_json_);
}

// It is not searched for markers again, which could take quadratic time.
void ReplyParser::take_rejected_call(std::vector<ReplyPiece>& pieces) {
  for (const char byte : calls_.take_rejected()) {
    if (part_ == ReplyPart::header) enter(ReplyPart::enclosed_answer);
    take(byte, pieces);
  }
}

void ReplyParser::enter(ReplyPart part) {
  part_ = part;
  spaces_.clear();
  after_marker_ = true;
}

void ReplyParser::take(char byte, std::vector<ReplyPiece>& pieces) {
  if (part_ == ReplyPart::header) return;
  if (is_white_space(byte) && (part_ != ReplyPart::answer || may_open_call())) {
    spaces_ += byte;
    return;
  }
  if (part_ == ReplyPart::opening || part_ == ReplyPart::gap) part_ = ReplyPart::answer;
  if (part_ == ReplyPart::enclosed_answer && answer_is_json_) part_ = ReplyPart::answer;
  if (std::exchange(after_marker_, false)) {
    // A part that begins on a line of its own keeps its indentation.
    const std::size_t line_break = spaces_.rfind('\n');
    spaces_.erase(0, line_break == std::string::npos ? spaces_.size() : line_break + 1);
  }
  spaces_ += byte;
  emit(spaces_, pieces);
  spaces_.clear();
}

void ReplyParser::emit(std::string_view text, std::vector<ReplyPiece>& pieces) const {
  if (text.empty()) return;
  if (part_ == ReplyPart::reasoning) {
    append<ReasoningEvent>(text, pieces);
  } else {
    append<TextEvent>(text, pieces);
  }
}

}  // namespace scoria
