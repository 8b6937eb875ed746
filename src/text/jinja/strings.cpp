#include "text/jinja/strings.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "base/ascii.hpp"
#include "base/utf8.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/limits.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kDecodingCost = 4;  // decoding a character takes as long as copying some bytes

utf8proc_category_t category(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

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

bool is_line_break(char32_t code) {
  return std::u32string_view(U"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029").find(code) != kNone;
}

bool is_cased(char32_t code) {
  return is_lower(code) || is_upper(code);
}

enum class Case : std::uint8_t { lower, upper, title, folded };

// `previous` is empty at the start of the text.
Case case_for(Casing casing, char32_t code, std::optional<char32_t> previous) {
  switch (casing) {
    case Casing::lower: return Case::lower;
    case Casing::upper: return Case::upper;
    case Casing::folded: return Case::folded;
    case Casing::swapped: return is_upper(code) ? Case::lower : Case::upper;
    case Casing::sentence: return previous ? Case::lower : Case::title;
    case Casing::python_title: return previous && is_cased(*previous) ? Case::lower : Case::title;
    case Casing::jinja_title: break;
  }
  const bool starts_word = !previous || is_space(*previous) || std::u32string_view(U"-({[<").find(*previous) != kNone;
  return starts_word ? Case::upper : Case::lower;
}

// utf8proc maps one character to one, except in folding. Letters such as ß and ﬁ get their capitals by way of that.
std::string in_case(char32_t code, Case wanted) {
  const auto original = static_cast<utf8proc_int32_t>(code);
  std::array<utf8proc_int32_t, 4> codes{original};
  utf8proc_ssize_t count = 1;
  if (wanted == Case::folded || (wanted == Case::lower ? code == U'İ' : is_lower(code))) {
    count = utf8proc_decompose_char(original, codes.data(), codes.size(), UTF8PROC_CASEFOLD, nullptr);
    if (count == 1 && wanted != Case::folded) codes[0] = original;
  }
  std::string text;
  for (utf8proc_int32_t one : std::span(codes).first(static_cast<std::size_t>(count))) {
    if (wanted == Case::lower) one = utf8proc_tolower(one);
    if (wanted == Case::upper) one = utf8proc_toupper(one);
    if (wanted == Case::title && text.empty()) one = utf8proc_totitle(one);
    append_utf8(text, static_cast<char32_t>(one));
  }
  return text;
}

}  // namespace

void check_text_size(std::size_t bytes) {
  if (bytes > kMaxTextBytes) fault("a text is longer than {} bytes", kMaxTextBytes);
}

void TextBuilder::make_room(std::size_t bytes) const {
  check_text_size(text_.size() + bytes);
  spend_bytes(bytes + sizeof(ByteRange));
}

void TextBuilder::add(std::string_view text, Origin origin) {
  make_room(text.size());
  text_.append(text, origin);
}

void TextBuilder::add(const MarkedText& text, ByteRange range) {
  make_room(range.end - range.begin);
  const std::size_t ranges = text_.user_ranges().size();
  text_.append(text, range);
  spend_bytes((text_.user_ranges().size() - ranges) * sizeof(ByteRange));
}

void TextBuilder::add_spaces(std::size_t count) {
  check_text_size(count);
  add(std::string(count, ' '));
}

Character character_at(std::string_view text, std::size_t at) {
  spend_bytes(kDecodingCost);
  const Utf8Character character = first_character(text.substr(at));
  return {character.code, {at, at + character.size}};
}

Character character_before(std::string_view text, std::size_t at) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(at, 4); ++size) {
    if ((static_cast<unsigned char>(text[at - size]) & 0xC0) == 0x80) continue;
    const Character character = character_at(text, at - size);
    if (character.bytes.end == at) return character;
  }
  return {kReplacementCharacter, {at - 1, at}};
}

std::size_t count_characters(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); at = character_at(text, at).bytes.end) ++count;
  return count;
}

std::size_t offset_of_character(std::string_view text, std::size_t index) {
  std::size_t at = 0;
  for (; index > 0 && at < text.size(); --index) at = character_at(text, at).bytes.end;
  return at;
}

bool is_character(std::int64_t code) {
  return code >= 0 && code <= 0x10FFFF && utf8proc_codepoint_valid(static_cast<utf8proc_int32_t>(code));
}

std::string encode_character(std::int64_t code) {
  if (!is_character(code)) fault("{} is not the number of a character", code);
  std::string text;
  append_utf8(text, static_cast<char32_t>(code));
  return text;
}

bool is_space(char32_t code) {
  return code == '\t' || code == 0x1F || is_line_break(code) || category(code) == UTF8PROC_CATEGORY_ZS;
}

bool is_digit(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_ND;
}

bool is_letter(char32_t code) {
  return category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_LO;
}

bool is_numeric(char32_t code) {
  return category(code) >= UTF8PROC_CATEGORY_ND && category(code) <= UTF8PROC_CATEGORY_NO;
}

bool is_word_character(char32_t code) {
  return code == '_' || is_letter(code) || is_numeric(code);
}

bool is_lower(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_LL;
}

bool is_upper(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_LU;
}

bool is_printable(char32_t code) {
  // Letters, marks, numbers, punctuation and symbols lie between "unassigned" and the separators.
  return code == ' ' || (category(code) > UTF8PROC_CATEGORY_CN && category(code) < UTF8PROC_CATEGORY_ZS);
}

int base_of_prefix(std::string_view number) {
  const std::string prefix = ascii_lowercase(number.substr(0, 2));
  if (prefix == "0b") return 2;
  if (prefix == "0o") return 8;
  return prefix == "0x" ? 16 : 10;
}

std::size_t find_first(std::string_view text, std::string_view needle, std::size_t from) {
  if (needle.empty()) return from <= text.size() ? from : kNone;
  while (from < text.size()) {
    const std::size_t at = text.find(needle.front(), from);
    spend_bytes(std::min(at, text.size()) - from + kDecodingCost);
    if (at == kNone || matches_at(text, at, needle)) return at;
    from = at + 1;
  }
  return kNone;
}

std::size_t find_last(std::string_view text, std::string_view needle) {
  if (needle.empty()) return text.size();
  for (std::size_t end = text.size(); end > 0;) {
    const std::size_t at = text.rfind(needle.front(), end - 1);
    spend_bytes((at == kNone ? end : end - at) + kDecodingCost);
    if (at == kNone || matches_at(text, at, needle)) return at;
    end = at;
  }
  return kNone;
}

MarkedText part(const MarkedText& text, ByteRange range) {
  TextBuilder out;
  out.add(text, range);
  return out.take();
}

MarkedText padded(const MarkedText& text, std::size_t left, std::size_t right, const MarkedText& fill) {
  check_text_size(std::max(left, right));
  TextBuilder out;
  for (; left > 0; --left) out.add(fill);
  out.add(text);
  for (; right > 0; --right) out.add(fill);
  return out.take();
}

MarkedText rewritten(const MarkedText& text,
                     const std::function<std::optional<std::string>(const Character&)>& rewrite) {
  TextBuilder out;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    const Character c = character_at(text.text(), at);
    at = c.bytes.end;
    const std::optional<std::string> replacement = rewrite(c);
    if (!replacement) continue;
    if (copied < c.bytes.begin) out.add(text, {copied, c.bytes.begin});
    out.add(*replacement, text.origin(c.bytes));
    copied = at;
  }
  out.add(text, {copied, text.size()});
  return out.take();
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

MarkedText change_case(const MarkedText& text, Casing casing) {
  std::optional<char32_t> previous;
  return rewritten(text, [&](const Character& c) -> std::optional<std::string> {
    const std::optional<char32_t> before = std::exchange(previous, c.code);
    if (c.code == kReplacementCharacter) return std::nullopt;
    const Case wanted = case_for(casing, c.code, before);
    const bool is_final_sigma = c.code == U'Σ' && wanted == Case::lower && before && is_cased(*before) &&
                                (c.bytes.end == text.size() || !is_cased(character_at(text.text(), c.bytes.end).code));
    return is_final_sigma ? "ς" : in_case(c.code, wanted);
  });
}

}  // namespace scoria::jinja
