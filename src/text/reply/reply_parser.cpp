#include "text/reply/reply_parser.hpp"

#include <algorithm>
#include <utility>

namespace scoria {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

// The longest marker that the template wrote at the end of the prompt, or null.
const ReplyMarker* last_marker(ReplyFormat format, const MarkedText& prompt) {
  const std::size_t end = prompt.text().find_last_not_of(kSpaces) + 1;
  const std::string_view text = std::string_view(prompt.text()).substr(0, end);
  const ReplyMarker* longest = nullptr;
  for (const ReplyMarker& marker : format.markers) {
    if (!text.ends_with(marker.text) || prompt.origin({end - marker.text.size(), end}) == Origin::user) continue;
    if (longest == nullptr || marker.text.size() > longest->text.size()) longest = &marker;
  }
  return longest;
}

template <typename Kind>
void append(std::string_view text, std::vector<ReplyPiece>& pieces) {
  if (pieces.empty() || !std::holds_alternative<Kind>(pieces.back())) pieces.emplace_back(Kind{});
  std::get<Kind>(pieces.back()).text += text;
}

}  // namespace

ReplyParser::ReplyParser(ReplyFormat format, const MarkedText& prompt, const ReplyRules& /*rules*/)
    : format_(format.markers) {
  if (!format_.empty()) part_ = ReplyPart::opening;
  if (const ReplyMarker* marker = last_marker(format, prompt)) enter(marker->to);
}

void ReplyParser::push_text(std::string_view text, std::vector<ReplyPiece>& pieces) {
  push(text, true, pieces);
}

void ReplyParser::push_control(std::string_view name, std::vector<ReplyPiece>& pieces) {
  push(name, false, pieces);
}

void ReplyParser::finish(std::vector<ReplyPiece>& pieces) {
  scan(false, pieces);
  if (!after_marker_) emit(std::exchange(spaces_, {}), pieces);
}

void ReplyParser::push(std::string_view text, bool visible, std::vector<ReplyPiece>& pieces) {
  if (format_.empty()) {
    if (visible) emit(text, pieces);
    return;
  }
  unread_ += text;
  visible_.resize(unread_.size(), visible);
  scan(true, pieces);
}

void ReplyParser::scan(bool more_to_come, std::vector<ReplyPiece>& pieces) {
  std::size_t read = 0;
  while (read < unread_.size()) {
    const std::string_view rest = std::string_view(unread_).substr(read);
    if (more_to_come && may_become_marker(rest)) break;
    if (const ReplyMarker* marker = longest_marker_at(rest)) {
      enter(marker->to);
      read += marker->text.size();
    } else if (visible_[read++]) {
      take(rest.front(), pieces);
    }
  }
  unread_.erase(0, read);
  visible_.erase(visible_.begin(), visible_.begin() + static_cast<std::ptrdiff_t>(read));
}

bool ReplyParser::applies(const ReplyMarker& marker) const {
  return marker.from == part_ || (marker.from == ReplyPart::opening && part_ == ReplyPart::gap);
}

bool ReplyParser::may_become_marker(std::string_view text) const {
  return std::ranges::any_of(format_, [&](const ReplyMarker& marker) {
    return applies(marker) && marker.text.size() > text.size() && marker.text.starts_with(text);
  });
}

const ReplyMarker* ReplyParser::longest_marker_at(std::string_view text) const {
  const ReplyMarker* longest = nullptr;
  for (const ReplyMarker& marker : format_) {
    if (!applies(marker) || !text.starts_with(marker.text)) continue;
    if (longest == nullptr || marker.text.size() > longest->text.size()) longest = &marker;
  }
  return longest;
}

void ReplyParser::enter(ReplyPart part) {
  part_ = part;
  spaces_.clear();
  after_marker_ = true;
}

void ReplyParser::take(char byte, std::vector<ReplyPiece>& pieces) {
  if (part_ == ReplyPart::header) return;
  if (part_ != ReplyPart::answer && kSpaces.find(byte) != std::string_view::npos) {
    spaces_ += byte;
    return;
  }
  if (part_ == ReplyPart::opening || part_ == ReplyPart::gap) part_ = ReplyPart::answer;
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
