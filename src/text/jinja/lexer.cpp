#include "text/jinja/lexer.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/byte_order_mark.hpp"
#include "base/display.hpp"
#include "base/utf8.hpp"
#include "text/jinja/fault.hpp"
#include "text/jinja/strings.hpp"

namespace scoria::jinja {
namespace {

using Kind = Token::Kind;

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

// Without a byte-order mark or a final newline, and with every line ending in \n.
std::string normalize(std::string_view source) {
  if (source.starts_with(kUtf8Mark)) source.remove_prefix(kUtf8Mark.size());
  std::string text;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i).starts_with("\r\n")) continue;
    text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string_view without_leading_space(std::string_view text) {
  return text.substr(stripped(text, Side::left).begin);
}

// If `tag` starts with "{% word", what follows that and any space.
std::optional<std::string_view> after_keyword(std::string_view tag, std::string_view word) {
  if (!tag.starts_with("{%")) return std::nullopt;
  tag = without_leading_space(tag.substr(tag.starts_with("{%-") || tag.starts_with("{%+") ? 3 : 2));
  if (!tag.starts_with(word)) return std::nullopt;
  tag = without_leading_space(tag.substr(word.size()));
  const bool closed = tag.starts_with("%}") || tag.starts_with("-%}") || tag.starts_with("+%}");
  return closed ? std::optional(tag) : std::nullopt;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      read_text(find_tag());
      if (rest_.starts_with("{#")) {
        skip_comment();
      } else if (const auto closing = after_keyword(rest_, "raw")) {
        read_raw(*closing);
      } else if (rest_.starts_with("{%")) {
        read_tag(Kind::block_begin, "%}", Kind::block_end);
      } else if (rest_.starts_with("{{")) {
        read_tag(Kind::print_begin, "}}", Kind::print_end);
      }
    }
    emit(Kind::end, "");
    return std::move(tokens_);
  }

 private:
  void emit(Kind kind, std::string_view text) { tokens_.push_back({kind, std::string(text), line_}); }

  std::string_view advance(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    advance(text.size());
    return true;
  }

  bool has_one_of(std::size_t at, std::string_view set) const {
    return at < rest_.size() && set.find(rest_[at]) != kNone;
  }

  // The byte before the unread ones. The source starts as a line does.
  char previous() const { return rest_.size() == source_.size() ? '\n' : source_[source_.size() - rest_.size() - 1]; }

  void skip_space() { advance(stripped(rest_, Side::left).begin); }

  std::size_t find_tag() const {
    std::size_t at = rest_.find('{');
    while (at != kNone && !has_one_of(at + 1, "{%#")) at = rest_.find('{', at + 1);
    return std::min(at, rest_.size());
  }

  // Reads up to the tag at `end`, which decides how much space before it goes.
  void read_text(std::size_t end) {
    std::string_view text = rest_.substr(0, end);
    const std::size_t last_line = text.rfind('\n') + 1;
    if (has_one_of(end + 2, "-")) {
      text = text.substr(0, stripped(text, Side::right).end);
    } else if (has_one_of(end + 1, "%#") && !has_one_of(end + 2, "+") && (last_line > 0 || previous() == '\n') &&
               without_leading_space(text.substr(last_line)).empty()) {
      text = text.substr(0, last_line);
    }
    if (!text.empty()) emit(Kind::text, text);
    advance(end);
  }

  void skip_opening() { advance(has_one_of(2, "-+") ? 3 : 2); }

  // Reads the end of a tag, if it is next, and the space that goes with it.
  bool accept_closing(std::string_view closing) {
    const bool is_block = closing != "}}";
    const bool has_sign = has_one_of(0, is_block ? "-+" : "-");
    if (!rest_.substr(has_sign ? 1 : 0).starts_with(closing)) return false;
    const char first = advance(closing.size() + (has_sign ? 1 : 0)).front();
    if (first == '-') skip_space();
    if (is_block && !has_sign) accept("\n");
    return true;
  }

  void skip_comment() {
    skip_opening();
    const std::size_t end = rest_.find("#}");
    if (end == kNone) throw SyntaxFault(line_, "a comment is never closed");
    advance(end > 0 && has_one_of(end - 1, "-+") ? end - 1 : end);
    accept_closing("#}");
  }

  void read_raw(std::string_view opening_tag_end) {
    advance(rest_.size() - opening_tag_end.size());
    if (!accept("%}")) accept_closing("%}");  // this tag alone keeps the newline after it
    for (std::size_t at = rest_.find("{%"); at != kNone; at = rest_.find("{%", at + 1)) {
      const auto closing = after_keyword(rest_.substr(at), "endraw");
      if (!closing) continue;
      read_text(at);
      advance(rest_.size() - closing->size());
      accept_closing("%}");
      return;
    }
    throw SyntaxFault(line_, "a raw block is never closed");
  }

  void read_tag(Kind begin, std::string_view closing, Kind end) {
    const int first_line = line_;
    emit(begin, rest_.substr(0, 2));
    skip_opening();
    open_brackets_ = 0;
    while (true) {
      skip_space();
      if (rest_.empty()) throw SyntaxFault(first_line, fmt::format("a tag lacks its '{}'", closing));
      const int line = line_;
      if (open_brackets_ <= 0 && accept_closing(closing)) {
        tokens_.push_back({end, std::string(closing), line});
        return;
      }
      read_token();
    }
  }

  void read_token() {
    if (has_one_of(0, kDigits)) {
      read_number();
    } else if (has_one_of(0, "'\"")) {
      read_string();
    } else if (const std::size_t size = name_size(); size > 0) {
      emit(Kind::name, advance(size));
    } else {
      read_symbol();
    }
  }

  std::size_t name_size() const {
    std::size_t size = 0;
    while (size < rest_.size()) {
      const Character c = character_at(rest_, size);
      if (c.code != '_' && !is_letter(c.code) && !is_digit(c.code)) break;
      size = c.bytes.end;
    }
    return size;
  }

  std::size_t end_of_digits(std::size_t at) const {
    return std::min(rest_.find_first_not_of("0123456789_", at), rest_.size());
  }

  void read_number() {
    if (base_of_prefix(rest_) != 10) {
      emit(Kind::integer, advance(name_size()));
    } else {
      read_decimal();
    }
    std::erase(tokens_.back().text, '_');
  }

  void read_decimal() {
    const std::size_t whole = end_of_digits(0);
    std::size_t end = whole;
    if (previous() != '.') {  // `a.0.1` is two lookups
      if (has_one_of(end, ".") && has_one_of(end + 1, kDigits)) end = end_of_digits(end + 1);
      const std::size_t exponent = end + (has_one_of(end + 1, "+-") ? 2 : 1);
      if (has_one_of(end, "eE") && has_one_of(exponent, kDigits)) end = end_of_digits(exponent);
    }
    emit(end == whole ? Kind::integer : Kind::floating, advance(end));
  }

  void read_string() {
    Token token{Kind::string, "", line_};
    const std::string_view quote = advance(1);
    while (!accept(quote)) {
      if (rest_.empty()) throw SyntaxFault(token.line, "a string is never closed");
      token.text += accept("\\") ? read_escape() : std::string(advance(1));
    }
    tokens_.push_back(std::move(token));
  }

  std::string read_escape() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
    if (has_one_of(0, kLetters)) return {kMeanings[kLetters.find(advance(1))]};
    if (accept("\n")) return "";
    if (accept("x")) return read_code_point(2, 16);
    if (accept("u")) return read_code_point(4, 16);
    if (accept("U")) return read_code_point(8, 16);
    std::size_t octal_digits = 0;
    while (octal_digits < 3 && has_one_of(octal_digits, "01234567")) ++octal_digits;
    return octal_digits > 0 ? read_code_point(octal_digits, 8) : "\\";
  }

  std::string read_code_point(std::size_t digits, int base) {
    const std::string_view text = advance(digits);
    utf8proc_int32_t code = -1;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), code, base).ptr;
    if (static_cast<std::size_t>(end - text.data()) != digits || !utf8proc_codepoint_valid(code)) {
      throw SyntaxFault(line_, fmt::format("the escape {} is not a character", in_quotes(text)));
    }
    std::string character;
    append_utf8(character, static_cast<char32_t>(code));
    return character;
  }

  void read_symbol() {
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (!accept(pair)) continue;
      emit(Kind::symbol, pair);
      return;
    }
    if (!has_one_of(0, "+-/*%~[](){}<>=.:|,")) {
      const std::string_view character = rest_.substr(0, character_at(rest_, 0).bytes.end);
      throw SyntaxFault(line_, fmt::format("unexpected character {}", in_quotes(character)));
    }
    if (has_one_of(0, "([{")) ++open_brackets_;
    if (has_one_of(0, ")]}")) --open_brackets_;
    emit(Kind::symbol, advance(1));
  }

  std::string_view source_;
  std::string_view rest_;
  int line_ = 1;
  int open_brackets_ = 0;  // inside them, `}}` closes two dicts and not the tag
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> lex(std::string_view source) {
  const std::string text = normalize(source);
  return Lexer(text).run();
}

}  // namespace scoria::jinja
