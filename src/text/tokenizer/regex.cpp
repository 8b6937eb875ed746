#include "text/tokenizer/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <optional>

#include "base/display.hpp"
#include "base/error.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view kEscapesReadAlike = "dDfnpPrtx ";
constexpr auto kGroupsReadAlike = std::to_array<std::string_view>({"(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>"});

// In PCRE2's steps of backtracking. Each place in a text has the first for itself, and those that need more share the
// rest. That is ample for a pattern that takes linear time.
constexpr std::uint64_t kStepsPerByte = 256;
constexpr std::uint64_t kStepsPerText = 100'000;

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
  if (rest.starts_with("(?") || rest.starts_with("(*")) {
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
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
Owned<T> own(T* object, void (*free)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, free};
}

// PCRE2 limits the steps at each place where it tries a match, and not their sum over a text.
class Search {
 public:
  Search(const pcre2_code* code, std::string_view text)
      : code_(code), text_(text), spare_steps_(kStepsPerText + kStepsPerByte * text.size()) {}

  std::optional<ByteRange> first_from(std::size_t at) {
    int result = match(at, PCRE2_UNSET, kStepsPerByte);
    if (result == PCRE2_ERROR_MATCHLIMIT) result = match_place_by_place(at);
    if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
    if (result < 0) give_up(at, error_text(result));
    const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data_.get());
    return ByteRange{bounds[0], bounds[1]};
  }

 private:
  // PCRE2 would check all of the remaining text for bad UTF-8 at every call.
  int match(std::size_t first_start, std::size_t last_start, std::uint64_t steps) {
    pcre2_set_offset_limit(context_.get(), last_start);
    pcre2_set_match_limit(context_.get(), static_cast<std::uint32_t>(std::min<std::uint64_t>(steps, UINT32_MAX)));
    return pcre2_match(code_, reinterpret_cast<PCRE2_SPTR>(text_.data()), text_.size(), first_start, PCRE2_NO_UTF_CHECK,
                       data_.get(), context_.get());
  }

  // It does not tell how many steps it took, so a try that runs out is repeated with more, and charged for all.
  int match_place_by_place(std::size_t at) {
    for (; at < text_.size(); at += first_character(text_.substr(at)).size) {
      int result = match(at, at, kStepsPerByte);
      for (std::uint64_t steps = 4 * kStepsPerByte; result == PCRE2_ERROR_MATCHLIMIT; steps *= 4) {
        if (steps > spare_steps_) give_up(at, fmt::format("the limit is {} steps a byte", kStepsPerByte));
        spare_steps_ -= steps;
        result = match(at, at, steps);
      }
      if (result != PCRE2_ERROR_NOMATCH) return result;
    }
    return PCRE2_ERROR_NOMATCH;
  }

  [[noreturn]] void give_up(std::size_t at, std::string_view reason) const {
    fail(ErrorKind::unsupported, "The tokenizer's pattern cannot split {}: {}. Break up that stretch of the text.",
         in_quotes(text_.substr(at), 40), reason);
  }

  const pcre2_code* code_;
  std::string_view text_;
  std::uint64_t spare_steps_;
  Owned<pcre2_match_data> data_ = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  Owned<pcre2_match_context> context_ = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
};

}  // namespace

Regex::Regex(std::string_view pattern) {
  const std::string translated = translate(pattern);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  code_.reset(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_USE_OFFSET_LIMIT, &error, &error_offset, nullptr),
      pcre2_code_free);
  if (!code_) refuse(pattern, error_text(error));

  std::uint32_t matches_empty = 0;
  pcre2_pattern_info(code_.get(), PCRE2_INFO_MATCHEMPTY, &matches_empty);
  if (matches_empty != 0) refuse(pattern, "it matches the empty string");

  // Where the system forbids executable memory this fails, and the interpreter finds the same matches.
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

std::vector<ByteRange> Regex::find_all(std::string_view text) const {
  Search search(code_.get(), text);
  std::vector<ByteRange> matches;
  for (std::size_t at = 0; at < text.size(); at = matches.back().end) {
    const std::optional<ByteRange> match = search.first_from(at);
    if (!match) break;
    matches.push_back(*match);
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
