#include "text/tokenizer/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view kEscapesReadAlike = "dDfnpPrtx ";
constexpr auto kGroupsReadAlike = std::to_array<std::string_view>({"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"});

// Backtracking that a match may spend: enough for any pattern that takes linear time.
constexpr std::uint64_t kBaseSteps = 10'000'000;
constexpr std::uint64_t kStepsPerByte = 16;

bool is_among(char character, std::string_view set) {
  return set.find(character) != std::string_view::npos;
}

[[noreturn]] void refuse(std::string_view pattern, std::string_view reason) {
  fail(ErrorKind::unsupported, "scoria cannot run the tokenizer's pattern {}: {}. Use another model.",
       in_quotes(pattern), reason);
}

[[noreturn]] void refuse_syntax(std::string_view pattern, std::string_view syntax) {
  refuse(pattern, in_quotes(syntax) + " is not implemented");
}

std::string error_text(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

std::string_view translate_escape(std::string_view pattern, std::string_view escape) {
  // PCRE2's own \s also takes U+180E, which Unicode no longer counts as space.
  if (escape == R"(\s)") return R"(\p{White_Space})";
  if (escape == R"(\S)") return R"(\P{White_Space})";
  if (!is_among(escape.back(), kEscapesReadAlike) && !is_among(escape.back(), kPunctuation)) {
    refuse_syntax(pattern, escape);
  }
  return escape;
}

// `rest` is the pattern from some character on that is not escaped.
bool reads_differently(std::string_view rest, bool in_class) {
  if (in_class) return rest.starts_with('[') || rest.starts_with("&&");
  if (rest.starts_with("(?")) {
    return std::ranges::none_of(kGroupsReadAlike, [&](std::string_view group) { return rest.starts_with(group); });
  }
  // Oniguruma repeats the repetition in "a{1,3}+", and PCRE2 makes it possessive.
  if (!rest.starts_with('{')) return false;
  const std::size_t close = rest.find_first_not_of("0123456789,", 1);
  return close != std::string_view::npos && rest.substr(close).starts_with("}+");
}

std::string translate(std::string_view pattern) {
  std::string translated;
  bool in_class = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const bool is_escape = rest.front() == '\\';
    const std::string_view item = rest.substr(0, is_escape ? 2 : 1);
    if (reads_differently(rest, in_class)) refuse_syntax(pattern, rest.substr(0, 8));
    if (item == "[" || item == "]") in_class = item == "[";
    translated += is_escape ? translate_escape(pattern, item) : item;
    rest.remove_prefix(item.size());
  }
  return translated;
}

template <typename T>
std::unique_ptr<T, void (*)(T*)> own(T* object, void (*free)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, free};
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  const std::string translated = translate(pattern);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE, &error, &error_offset, nullptr),
              pcre2_code_free);
  if (!code_) refuse(pattern, error_text(error));

  std::uint32_t matches_empty = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_MATCHEMPTY, &matches_empty);
  if (matches_empty != 0) refuse(pattern, "it matches the empty string");

  // Where the system forbids executable memory this fails, and the interpreter finds the same matches.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::vector<ByteRange> Regex::find_all(std::string_view text) const {
  const auto match = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto context = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  const std::uint64_t steps = std::min<std::uint64_t>(kBaseSteps + kStepsPerByte * text.size(), UINT32_MAX);
  pcre2_set_match_limit(context.get(), static_cast<std::uint32_t>(steps));
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());

  std::vector<ByteRange> matches;
  for (std::size_t at = 0; at < text.size(); at = matches.back().end) {
    // PCRE2 would check all of the remaining text for bad UTF-8 at every call.
    const int result = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                                   PCRE2_NO_UTF_CHECK, match.get(), context.get());
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) {
      fail(ErrorKind::unsupported, "The tokenizer's pattern cannot split {}: {}. Break up that stretch of the text.",
           in_quotes(text.substr(at), 40), error_text(result));
    }
    matches.push_back({bounds[0], bounds[1]});
  }
  return matches;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char character : text) {
    if (is_among(character, kPunctuation)) pattern += '\\';
    pattern += character;
  }
  return pattern;
}

}  // namespace scoria
