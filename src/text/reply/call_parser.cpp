#include "text/reply/call_parser.hpp"

#include <algorithm>

#include "text/reply/tool_schema.hpp"

namespace scoria {
namespace {

constexpr std::size_t kLongestAside = 128;

bool is_between_calls(CallPart part) {
  return part == CallPart::outside || part == CallPart::tail;
}

// A call is given up only between characters: the rest of a control token would not be shown.
bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

}  // namespace

CallParser::CallParser(const CallSyntax* syntax, const ReplyRules& rules)
    : syntax_(syntax), tools_(rules.tools), parallel_(rules.parallel_calls) {}

bool CallParser::is_in_markers(std::string_view text) const {
  return syntax_ != nullptr && std::ranges::any_of(syntax_->markers, [&](const CallMarker& marker) {
           return marker.text.find(text) != std::string_view::npos;
         });
}

FoundMarker<CallPart> CallParser::marker_at(std::string_view text) const {
  if (syntax_ == nullptr || call_.json.in_string()) return {};
  return find_marker<CallPart>(syntax_->markers, text, [&](CallPart from) { return from == part_; });
}

std::size_t CallParser::read(std::string_view text, FoundMarker<CallPart> marker, std::vector<ReplyPiece>& pieces) {
  const bool fits = marker.length > 0 ? leave_part() && enter(marker.to) : take(text.front());
  if (!fits) {
    part_ = CallPart::outside;
    call_ = {};
    return 0;
  }
  const std::size_t length = std::max<std::size_t>(marker.length, 1);
  unclaimed_ += text.substr(0, length);
  give_out(pieces);
  if (is_between_calls(part_) && (call_.is_announced || part_ == CallPart::outside)) {
    call_ = {};
    unclaimed_.clear();
  }
  return length;
}

// The arguments of a call that was cut off stay unfinished, so that nobody takes them for whole.
void CallParser::finish(std::vector<ReplyPiece>& pieces) {
  if (call_.is_announced) {
    leave_part();
    give_out(pieces);
    unclaimed_.clear();
  }
  part_ = CallPart::outside;
}

bool CallParser::take(char byte) {
  switch (part_) {
    case CallPart::outside:
    case CallPart::frame:
    case CallPart::tail: return is_white_space(byte);
    case CallPart::name: call_.name += byte; return is_tool_name(call_.name) || continues_character(byte);
    case CallPart::aside: call_.word += byte; return call_.word.size() <= kLongestAside || continues_character(byte);
    case CallPart::json:
      call_.json.push(byte, call_.arguments);
      return !call_.json.complete() || enter(syntax_->after_object);
    case CallPart::gemma:
      call_.gemma.push(byte, call_.arguments);
      return !call_.gemma.complete() || enter(syntax_->after_object);
    case CallPart::gemma_string: append_escaped(byte, call_.arguments); break;
    case CallPart::key: call_.word += byte; break;
    case CallPart::value: call_.value.push(byte, call_.arguments); break;
  }
  return true;
}

bool CallParser::leave_part() {
  if (part_ == CallPart::name) {
    call_.has_name = true;
    // A call to a tool that does not exist is passed on, so that the caller can tell the model.
    return syntax_->place == CallPlace::unmarked ? find_tool() != nullptr : !call_.name.empty();
  }
  if (part_ == CallPart::gemma) call_.gemma.flush(call_.arguments);
  if (part_ == CallPart::gemma_string) call_.arguments += '"';
  if (part_ == CallPart::value) call_.value.finish(call_.arguments);
  if (part_ == CallPart::key) append_quoted(call_.word, call_.arguments);
  return true;
}

bool CallParser::enter(CallPart part) {
  const CallPart previous = std::exchange(part_, part);
  const std::string key = std::exchange(call_.word, {});
  switch (part) {
    case CallPart::outside:
    case CallPart::tail: return is_between_calls(previous) || end_arguments();
    case CallPart::name: return !call_.has_name;
    case CallPart::json:
    case CallPart::gemma: return previous == CallPart::gemma_string || begin_object();
    case CallPart::gemma_string: call_.arguments += '"'; break;
    case CallPart::key: call_.arguments += std::exchange(call_.has_arguments, true) ? ',' : '{'; break;
    case CallPart::value: {
      const Tool* tool = find_tool();
      const bool has_schema = tool != nullptr && tool->parameters;
      call_.value = TaggedValue(has_schema ? ToolSchema(*tool->parameters).parameter_types(key) : kAnyJsonType);
      call_.arguments += ':';
      break;
    }
    case CallPart::frame:
    case CallPart::aside: break;
  }
  return true;
}

bool CallParser::begin_object() {
  return !std::exchange(call_.has_arguments, true) && take('{');
}

bool CallParser::end_arguments() {
  if (!call_.has_name) return false;
  if (call_.has_arguments) {
    if (syntax_->tags) call_.arguments += '}';
    return true;
  }
  call_.arguments = "{}";
  return syntax_->place != CallPlace::unmarked;
}

const Tool* CallParser::find_tool() const {
  const auto tool = std::ranges::find(tools_, call_.name, &Tool::name);
  return tool == tools_.end() ? nullptr : &*tool;
}

void CallParser::give_out(std::vector<ReplyPiece>& pieces) {
  if (!call_.has_name || call_.arguments.empty()) return;
  unclaimed_.clear();
  if (!std::exchange(call_.is_announced, true)) {
    over_limit_ = count_ > 0 && !parallel_;
    if (over_limit_) return;
    pieces.emplace_back(ToolCallPiece{.index = count_++, .name = call_.name});
  } else if (pieces.empty() || !std::holds_alternative<ToolCallPiece>(pieces.back())) {
    pieces.emplace_back(ToolCallPiece{.index = count_ - 1});
  }
  std::get<ToolCallPiece>(pieces.back()).arguments += call_.arguments;
  call_.arguments.clear();
}

}  // namespace scoria
