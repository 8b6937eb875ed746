#include "text/tokenizer/tokenizer_json.hpp"

#include <charconv>

#include "base/json.hpp"

namespace scoria {
namespace {

// Walks JSON text. What it skips is not checked here: parse_json() gets that.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view origin, std::deque<std::string>& unescaped)
      : text_(text), origin_(origin), unescaped_(unescaped) {}

  std::size_t position() const { return at_; }

  // The next character that is not white space; 0 at the end.
  char peek() {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  void expect(char character) {
    if (peek() != character) reject();
    ++at_;
  }

  std::string_view string() {
    const std::string_view quoted = quoted_string();
    if (quoted.find('\\') == std::string_view::npos) return quoted.substr(1, quoted.size() - 2);
    return unescaped_.emplace_back(parse_json(quoted, origin_).get<std::string>());
  }

  std::int64_t integer() {
    peek();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc()) reject();
    at_ = static_cast<std::size_t>(end - text_.data());
    return value;
  }

  template <typename ReadItem>
  void items(char open, char close, ReadItem read_item) {
    expect(open);
    for (bool first = true; peek() != close; first = false) {
      if (!first) expect(',');
      read_item();
    }
    expect(close);
  }

  template <typename ReadValue>
  void members(ReadValue read_value) {
    items('{', '}', [&] {
      const std::string_view key = string();
      expect(':');
      read_value(key);
    });
  }

  // Up to the comma or bracket that ends it.
  void skip_value() {
    for (std::size_t depth = 0;;) {
      const char next = peek();
      const bool closes = next == '}' || next == ']';
      if (next == '\0') reject();
      if (depth == 0 && (closes || next == ',')) return;
      if (next == '"') {
        quoted_string();
        continue;
      }
      if (next == '{' || next == '[') ++depth;
      if (closes) --depth;
      ++at_;
    }
  }

 private:
  static bool is_space(char character) {
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
  }

  std::string_view quoted_string() {
    expect('"');
    const std::size_t begin = at_ - 1;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    expect('"');
    return text_.substr(begin, at_ - begin);
  }

  [[noreturn]] void reject() const {
    parse_json(text_, origin_);  // if the text is no JSON at all, this says it better
    reject_tokenizer(origin_, "the value at byte " + std::to_string(at_) + " has the wrong type");
  }

  std::string_view text_;
  std::string_view origin_;
  std::deque<std::string>& unescaped_;
  std::size_t at_ = 0;
};

// Either "left right" or ["left", "right"].
MergeText scan_merge(Scanner& scanner, std::string_view origin) {
  if (scanner.peek() == '"') return split_merge(scanner.string(), origin);
  scanner.expect('[');
  const std::string_view left = scanner.string();
  scanner.expect(',');
  const std::string_view right = scanner.string();
  scanner.expect(']');
  return {left, right};
}

// Fills in `vocab` and `merges`, and returns the text with null in their place.
std::string take_bulk(std::string_view text, std::string_view origin, TokenizerJson& file) {
  Scanner scanner(text, origin, file.unescaped);
  std::string rest;
  std::size_t copied = 0;
  const auto scan_model_member = [&](std::string_view key) {
    const std::size_t begin = scanner.position();
    if (key == "vocab" && scanner.peek() == '{') {
      scanner.members([&](std::string_view token) { file.vocab.push_back({token, scanner.integer()}); });
    } else if (key == "merges" && scanner.peek() == '[') {
      std::vector<MergeText>& merges = file.merges.emplace();
      scanner.items('[', ']', [&] { merges.push_back(scan_merge(scanner, origin)); });
    } else {
      scanner.skip_value();
      return;
    }
    rest.append(text.substr(copied, begin - copied)).append("null");
    copied = scanner.position();
  };
  scanner.members([&](std::string_view key) {
    if (key == "model" && scanner.peek() == '{') {
      scanner.members(scan_model_member);
    } else {
      scanner.skip_value();
    }
  });
  return rest.append(text.substr(copied));
}

}  // namespace

TokenizerJson::TokenizerJson(std::string_view text, const std::string& origin)
    : rest(parse_json(take_bulk(text, origin, *this), origin), origin) {}

}  // namespace scoria
