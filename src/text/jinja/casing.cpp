#include "text/jinja/casing.hpp"

#include <utf8proc.h>

#include <array>
#include <span>

#include "base/utf8.hpp"
#include "text/jinja/text_builder.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kLookupSteps = 2;  // for one character in Unicode's tables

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
  const bool starts_word =
      !previous || is_space(*previous) || std::u32string_view(U"-({[<").find(*previous) != std::u32string_view::npos;
  return starts_word ? Case::upper : Case::lower;
}

// utf8proc maps one character to one, except in folding. Letters such as ß and ﬁ get their capitals by way of that.
std::string in_case(char32_t code, Case wanted) {
  spend_steps(kLookupSteps);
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

MarkedText change_case(const MarkedText& text, Casing casing) {
  std::optional<char32_t> previous;
  return rewritten(text, [&](const Character& c) -> std::optional<std::string> {
    const std::optional<char32_t> before = std::exchange(previous, c.code);
    if (c.code == kReplacementCharacter) return std::nullopt;
    const Case wanted = case_for(casing, c.code, before);
    const bool lowers = wanted == Case::lower || wanted == Case::folded;
    if (c.code < 0x80 && !(lowers ? is_upper(c.code) : is_lower(c.code))) return std::nullopt;
    const bool is_final_sigma = c.code == U'Σ' && wanted == Case::lower && before && is_cased(*before) &&
                                (c.bytes.end == text.size() || !is_cased(character_at(text.text(), c.bytes.end).code));
    return is_final_sigma ? "ς" : in_case(c.code, wanted);
  });
}

}  // namespace scoria::jinja
