#include "text/jinja/strings.hpp"

#include <algorithm>

#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kSearchCost = 4;  // starting a search takes as long as copying some bytes

std::string_view bytes_of(std::string_view text, ByteRange range) {
  return text.substr(range.begin, range.end - range.begin);
}

bool matches_at(std::string_view text, std::size_t at, std::string_view needle) {
  spend_bytes(needle.size());
  return text.substr(at).starts_with(needle);
}

// The first or last run of white space, or an empty range.
ByteRange find_spaces(std::string_view text, Side from) {
  if (from == Side::left) {
    std::size_t at = 0;
    while (at < text.size() && !is_space(character_at(text, at).code)) at = character_at(text, at).bytes.end;
    return {at, at + stripped(text.substr(at), Side::left).begin};
  }
  std::size_t at = text.size();
  while (at > 0 && !is_space(character_before(text, at).code)) at = character_before(text, at).bytes.begin;
  return {stripped(text.substr(0, at), Side::right).end, at};
}

ByteRange find_separator(std::string_view text, std::string_view separator, Side from) {
  const std::size_t at = from == Side::left ? find_first(text, separator) : find_last(text, separator);
  return at == kNone ? ByteRange{} : ByteRange{at, at + separator.size()};
}

}  // namespace

std::size_t find_first(std::string_view text, std::string_view needle, std::size_t from) {
  if (needle.empty()) return from <= text.size() ? from : kNone;
  while (from < text.size()) {
    const std::size_t at = text.find(needle.front(), from);
    spend_bytes(std::min(at, text.size()) - from + kSearchCost);
    if (at == kNone || matches_at(text, at, needle)) return at;
    from = at + 1;
  }
  return kNone;
}

std::size_t find_last(std::string_view text, std::string_view needle) {
  if (needle.empty()) return text.size();
  for (std::size_t end = text.size(); end > 0;) {
    const std::size_t at = text.rfind(needle.front(), end - 1);
    spend_bytes((at == kNone ? end : end - at) + kSearchCost);
    if (at == kNone || matches_at(text, at, needle)) return at;
    end = at;
  }
  return kNone;
}

ByteRange stripped(std::string_view text, Side side, std::optional<std::string_view> characters) {
  const auto goes = [&](const Character& c) {
    return characters ? find_first(*characters, bytes_of(text, c.bytes)) != kNone : is_space(c.code);
  };
  ByteRange kept{0, text.size()};
  while (side != Side::right && kept.begin < kept.end) {
    const Character first = character_at(text, kept.begin);
    if (!goes(first)) break;
    kept.begin = first.bytes.end;
  }
  while (side != Side::left && kept.begin < kept.end) {
    const Character last = character_before(text, kept.end);
    if (!goes(last)) break;
    kept.end = last.bytes.begin;
  }
  return kept;
}

std::vector<ByteRange> split(std::string_view text, std::optional<std::string_view> separator, std::size_t cuts,
                             Side from) {
  if (separator && separator->empty()) fault("the separator is empty");
  std::vector<ByteRange> pieces;
  ByteRange rest = separator ? ByteRange{0, text.size()} : stripped(text, from);
  for (; cuts > 0; --cuts) {
    spend_steps(1);
    const std::string_view view = bytes_of(text, rest);
    const ByteRange gap = separator ? find_separator(view, *separator, from) : find_spaces(view, from);
    if (gap.begin == gap.end) break;
    const ByteRange before{rest.begin, rest.begin + gap.begin};
    const ByteRange after{rest.begin + gap.end, rest.end};
    pieces.push_back(from == Side::left ? before : after);
    rest = from == Side::left ? after : before;
  }
  if (separator || rest.begin < rest.end) pieces.push_back(rest);
  if (from == Side::right) std::ranges::reverse(pieces);
  return pieces;
}

std::vector<ByteRange> split_lines(std::string_view text, bool keep_ends) {
  std::vector<ByteRange> lines;
  std::size_t begin = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character c = character_at(text, at);
    at = text.substr(at).starts_with("\r\n") ? at + 2 : c.bytes.end;
    if (!is_line_break(c.code)) continue;
    spend_steps(1);
    lines.push_back({begin, keep_ends ? at : c.bytes.begin});
    begin = at;
  }
  if (begin < text.size()) lines.push_back({begin, text.size()});
  return lines;
}

MarkedText replace(const MarkedText& text, std::string_view old, const MarkedText& replacement, std::size_t count) {
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = find_first(text.text(), old); at != kNone && count > 0; --count) {
    out.add(text, {copied, at});
    out.add(replacement);
    copied = at + old.size();
    if (copied == text.size()) break;
    // The empty string is found between all characters.
    at = old.empty() ? character_at(text.text(), at).bytes.end : find_first(text.text(), old, copied);
  }
  out.add(text, {copied, text.size()});
  return out.take();
}

}  // namespace scoria::jinja
