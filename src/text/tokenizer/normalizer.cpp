#include "text/tokenizer/normalizer.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "base/utf8.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::normalization {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

// Each Replace multiplies what the one before has made.
constexpr std::size_t kMaxGrowth = 32;

void check_growth(const MarkedText& text, std::size_t original_size) {
  if (text.size() <= kMaxGrowth * original_size) return;
  fail(ErrorKind::unsupported,
       "The tokenizer's normalizer makes a text more than {} times as long, which is the limit. Use another model.",
       kMaxGrowth);
}

CodePoints decompose(std::string_view text) {
  CodePoints codes;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    std::array<utf8proc_int32_t, 4> parts{};  // Unicode promises no longer canonical decomposition
    const utf8proc_ssize_t count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character.code), parts.data(),
                                                           std::ssize(parts), UTF8PROC_DECOMPOSE, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(character.size);
  }
  return codes;
}

// utf8proc_NFC() does this by swapping neighbours, in quadratic time on a long run of marks.
void order_marks(CodePoints& codes) {
  const auto combining_class = [](utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; };
  for (auto marks = codes.begin(); marks != codes.end();) {
    const auto end = std::ranges::find(marks, codes.end(), 0, combining_class);
    if (end - marks > 1) std::ranges::stable_sort(marks, end, {}, combining_class);
    marks = end == codes.end() ? end : end + 1;
  }
}

std::string to_nfc(std::string_view text) {
  CodePoints codes = decompose(text);
  order_marks(codes);
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  codes.resize(static_cast<std::size_t>(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options)));
  std::string composed;
  for (const utf8proc_int32_t code : codes) append_utf8(composed, static_cast<char32_t>(code));
  return composed;
}

// Appends `changed` in place of a range of `text`. Where they agree at either end, bytes keep their own origin.
void append_changed(MarkedText& result, const MarkedText& text, ByteRange range, std::string_view changed) {
  std::string_view old = std::string_view(text.text()).substr(range.begin, range.end - range.begin);
  const auto head = static_cast<std::size_t>(std::ranges::mismatch(old, changed).in1 - old.begin());
  old.remove_prefix(head);
  changed.remove_prefix(head);
  const auto tail = static_cast<std::size_t>(
      std::mismatch(old.rbegin(), old.rend(), changed.rbegin(), changed.rend()).first - old.rbegin());
  changed.remove_suffix(tail);

  result.append(text, {range.begin, range.begin + head});
  result.append(changed, text.origin(range));
  result.append(text, {range.end - tail, range.end});
}

// Nothing combines with an ASCII character that follows it, so the text is normalized from one of these to the next.
MarkedText rewrite(const Nfc& /*step*/, const MarkedText& text) {
  const std::string_view bytes = text.text();
  const auto is_ascii = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]) < 0x80; };
  MarkedText result;
  std::size_t copied = 0;
  for (std::size_t begin = 0, end = 0; begin < bytes.size(); begin = end) {
    end = begin + 1;
    while (end < bytes.size() && !is_ascii(end)) ++end;
    if (end - begin == 1) continue;
    result.append(text, {copied, begin});
    append_changed(result, text, {begin, end}, to_nfc(bytes.substr(begin, end - begin)));
    copied = end;
  }
  result.append(text, {copied, bytes.size()});
  return result;
}

bool is_white_space(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return code == '\t' || code == '\n' || code == '\r' || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_unprintable(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return static_cast<char32_t>(code) == kReplacementCharacter || category == UTF8PROC_CATEGORY_CC ||
         category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_CO;
}

// The blocks as `tokenizers` has them, which lack the first 256 characters of extension E.
bool is_ideograph(utf8proc_int32_t code) {
  constexpr auto kBlocks = std::to_array<std::pair<utf8proc_int32_t, utf8proc_int32_t>>({{0x3400, 0x4DBF},
                                                                                         {0x4E00, 0x9FFF},
                                                                                         {0xF900, 0xFAFF},
                                                                                         {0x20000, 0x2A6DF},
                                                                                         {0x2A700, 0x2B81F},
                                                                                         {0x2B920, 0x2CEAF},
                                                                                         {0x2F800, 0x2FA1F}});
  return std::ranges::any_of(kBlocks, [&](const auto& block) { return code >= block.first && code <= block.second; });
}

std::string clean_and_space(const Bert& step, std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    text.remove_prefix(character.size);
    const auto code = static_cast<utf8proc_int32_t>(character.code);
    const bool is_spaced = step.spaces_chinese && is_ideograph(code);
    if (is_spaced) result += ' ';
    if (step.cleans && is_white_space(code)) {
      result += ' ';
    } else if (!step.cleans || !is_unprintable(code)) {
      append_utf8(result, character.code);
    }
    if (is_spaced) result += ' ';
  }
  return result;
}

std::string strip_accents(std::string_view text) {
  CodePoints codes = decompose(text);
  order_marks(codes);
  std::string result;
  for (const utf8proc_int32_t code : codes) {
    if (utf8proc_category(code) != UTF8PROC_CATEGORY_MN) append_utf8(result, static_cast<char32_t>(code));
  }
  return result;
}

// Character by character, so a final sigma is no special case. Only the dotted I becomes two.
std::string lowercase(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    text.remove_prefix(character.size);
    append_utf8(result, static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character.code))));
    if (character.code == U'İ') append_utf8(result, U'\u0307');
  }
  return result;
}

MarkedText rewrite(const Bert& step, const MarkedText& text) {
  MarkedText result;
  std::size_t done = 0;
  const auto rewrite_up_to = [&](std::size_t end, Origin origin) {
    std::string part = clean_and_space(step, std::string_view(text.text()).substr(done, end - done));
    if (step.strips_accents) part = strip_accents(part);
    result.append(step.lowercases ? lowercase(part) : part, origin);
    done = end;
  };
  for (const ByteRange& range : text.user_ranges()) {
    rewrite_up_to(range.begin, Origin::trusted);
    rewrite_up_to(range.end, Origin::user);
  }
  rewrite_up_to(text.size(), Origin::trusted);
  return result;
}

MarkedText rewrite(const Prepend& step, const MarkedText& text) {
  if (text.empty()) return text;
  MarkedText result(step.text, Origin::trusted);
  result.append(text);
  return result;
}

MarkedText replace(const Replace& step, const MarkedText& text, std::size_t original_size) {
  MarkedText result;
  std::size_t copied = 0;
  for (std::size_t at = text.text().find(step.from); at != std::string::npos;
       at = text.text().find(step.from, copied)) {
    result.append(text, {copied, at});
    copied = at + step.from.size();
    result.append(step.to, text.origin({at, copied}));
    check_growth(result, original_size);
  }
  result.append(text, {copied, text.size()});
  return result;
}

}  // namespace

MarkedText run(std::span<const Step> steps, MarkedText text) {
  const std::size_t original_size = text.size();
  const Overloaded apply{[&](const Replace& step) { return replace(step, text, original_size); },
                         [&](const auto& step) { return rewrite(step, text); }};
  for (const Step& step : steps) {
    text = std::visit(apply, step);
    check_growth(text, original_size);
  }
  return text;
}

}  // namespace scoria::normalization
