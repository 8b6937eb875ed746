#include "text/grammar/pattern_syntax.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "text/grammar/spelling.hpp"

namespace scoria::grammar {
namespace {

using Codes = std::vector<CodeRange>;
using enum Expression::Kind;

constexpr int kMaxGroupDepth = 64;
constexpr std::size_t kMaxPatternBytes = 20'000;
constexpr std::size_t kStepsPerByte = 8;

const Codes kDigits{{'0', '9'}};
const Codes kWordCharacters{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
const Codes kLineEnds{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
const Codes kWhiteSpace{{'\t', '\r'},     {' ', ' '},       {0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
                        {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};

// Takes ranges in any order, and they may overlap.
Codes inverted(Codes codes) {
  std::ranges::sort(codes, {}, &CodeRange::first);
  Codes gaps;
  char32_t next = 0;
  for (const auto& [first, last] : codes) {
    if (next < first) gaps.push_back({next, first - 1});
    next = std::max<char32_t>(next, last + 1);
  }
  if (next <= kLastCode) gaps.push_back({next, kLastCode});
  return gaps;
}

Codes only(char32_t code) {
  return {{code, code}};
}

bool is_single(const Codes& codes) {
  return codes.size() == 1 && codes.front().first == codes.front().last;
}

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorKind::unsupported, "it has {}", what);
}

class PatternParser {
 public:
  explicit PatternParser(std::string_view pattern) : text_(code_points(pattern)) {}

  std::vector<Search> parse() {
    std::vector<Search> searches;
    if (rest().starts_with(U"^(?=") || rest().starts_with(U"^(?!")) take(U"^");
    const bool looks_ahead = at_ > 0;
    while (looks_ahead && (take(U"(?=") || take(U"(?!"))) {
      const bool negated = text_[at_ - 1] == '!';
      searches.push_back({anchored(group_body(1)), negated});
    }
    Expression whole = alternatives(0);
    if (!rest().empty()) refuse("a ')' that closes nothing");
    if (looks_ahead && whole.parts.size() > 1) refuse("a lookahead in one of several alternatives");
    searches.push_back({looks_ahead ? anchored(std::move(whole)) : std::move(whole)});
    return searches;
  }

 private:
  static Expression anchored(Expression expression) {
    return {.kind = sequence, .parts = {{.kind = text_start}, std::move(expression)}};
  }

  std::u32string_view rest() const { return std::u32string_view(text_).substr(at_); }

  bool take(std::u32string_view word) {
    if (!rest().starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  char32_t next() {
    if (rest().empty()) refuse("an unfinished group, class or escape");
    return text_[at_++];
  }

  Expression alternatives(int depth) {
    Expression result{.kind = choice};
    do {
      Expression& option = result.parts.emplace_back();
      while (!rest().empty() && rest().front() != '|' && rest().front() != ')') option.parts.push_back(repeated(depth));
    } while (take(U"|"));
    return result;
  }

  Expression repeated(int depth) {
    if (quantifier()) refuse("a quantifier with nothing to repeat");
    Expression part = atom(depth);
    const std::optional<Bounds> times = quantifier();
    if (!times) return part;
    if (times->min > times->max) refuse("a quantifier whose bounds are out of order");
    take(U"?");  // a lazy one matches the same texts
    Expression result{.kind = repeat, .times = *times};
    result.parts.push_back(std::move(part));
    return result;
  }

  std::optional<Bounds> quantifier() {
    if (take(U"*")) return Bounds{};
    if (take(U"+")) return Bounds{.min = 1};
    if (take(U"?")) return Bounds{.max = 1};
    const std::size_t begin = at_;
    if (!take(U"{")) return std::nullopt;
    const std::optional<std::uint32_t> min = number();
    const std::optional<std::uint32_t> max = take(U",") ? number() : min;
    if ((min || max) && take(U"}")) return Bounds{min.value_or(0), max.value_or(kUnbounded)};
    at_ = begin;  // an ordinary brace
    return std::nullopt;
  }

  std::optional<std::uint32_t> number() {
    std::optional<std::uint32_t> value;
    while (!rest().empty() && rest().front() >= '0' && rest().front() <= '9') {
      value = std::min<std::uint64_t>(std::uint64_t{value.value_or(0)} * 10 + (next() - '0'), kUnbounded - 1);
    }
    return value;
  }

  Expression atom(int depth) {
    switch (const char32_t code = next()) {
      case '^': return {.kind = text_start};
      case '$': return {.kind = text_end};
      case '(': return group(depth + 1);
      case '.': return {.kind = character, .codes = inverted(kLineEnds)};
      case '[': return {.kind = character, .codes = character_class()};
      case '\\': return {.kind = character, .codes = escape()};
      default: return {.kind = character, .codes = only(code)};
    }
  }

  Expression group(int depth) {
    if (take(U"?=") || take(U"?!")) refuse("a lookahead that does not follow a leading '^'");
    if (take(U"?<=") || take(U"?<!")) refuse("a lookbehind");
    if (take(U"?<") || take(U"?P<")) {
      while (next() != '>') continue;
    } else if (!take(U"?:") && take(U"?")) {
      refuse("a group with flags");
    }
    return group_body(depth);
  }

  Expression group_body(int depth) {
    if (depth > kMaxGroupDepth) refuse(fmt::format("groups nested more than {} deep", kMaxGroupDepth));
    Expression body = alternatives(depth);
    next();
    return body;
  }

  Codes character_class() {
    const bool negated = take(U"^");
    Codes codes;
    while (!take(U"]")) {
      Codes item = class_item();
      if (is_single(item) && !rest().starts_with(U"-]") && take(U"-")) {
        const Codes end = class_item();
        if (!is_single(end) || end.front().first < item.front().first) refuse("a range that is out of order");
        item.front().last = end.front().last;
      }
      codes.insert(codes.end(), item.begin(), item.end());
    }
    return negated ? inverted(codes) : inverted(inverted(codes));
  }

  Codes class_item() {
    if (take(U"\\b")) return only('\b');
    const char32_t code = next();
    return code == '\\' ? escape() : only(code);
  }

  Codes escape() {
    const char32_t code = next();
    switch (code) {
      case 'd': return kDigits;
      case 'D': return inverted(kDigits);
      case 'w': return kWordCharacters;
      case 'W': return inverted(kWordCharacters);
      case 's': return kWhiteSpace;
      case 'S': return inverted(kWhiteSpace);
      case '0': return only(0);
      case 't': return only('\t');
      case 'n': return only('\n');
      case 'v': return only('\v');
      case 'f': return only('\f');
      case 'r': return only('\r');
      case 'x': return only(hexadecimal(2));
      case 'u': return only(unicode_escape());
      default: break;
    }
    const auto holds_it = [&](CodeRange range) { return code >= range.first && code <= range.last; };
    if (code != '_' && std::ranges::any_of(kWordCharacters, holds_it)) {
      refuse(fmt::format("the escape \\{}", static_cast<char>(code)));
    }
    return only(code);
  }

  char32_t unicode_escape() {
    if (take(U"{")) {
      char32_t code = hexadecimal(1);
      while (code <= kLastCode && !take(U"}")) code = code * 16 + hexadecimal(1);
      if (code > kLastCode) refuse("an escape past U+10FFFF");
      return code;
    }
    const char32_t high = hexadecimal(4);
    if (high < kFirstSurrogate || high >= kFirstLowSurrogate || !take(U"\\u")) return high;
    const char32_t low = hexadecimal(4);
    if (low < kFirstLowSurrogate || low > kLastSurrogate) refuse("a broken surrogate pair");
    return join_surrogates(high, low);
  }

  char32_t hexadecimal(int digits) {
    char32_t code = 0;
    while (digits-- > 0) {
      const std::optional<char32_t> digit = hex_digit(next());
      if (!digit) refuse("an escape with too few hexadecimal digits");
      code = code * 16 + *digit;
    }
    return code;
  }

  std::u32string text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Search> parse_pattern(std::string_view pattern, Budget& budget) {
  if (pattern.size() > kMaxPatternBytes) refuse(fmt::format("more than {} bytes", kMaxPatternBytes));
  budget.spend(kStepsPerByte * pattern.size());
  return PatternParser(pattern).parse();
}

}  // namespace scoria::grammar
