#include "quantize/wildcards.hpp"

#include <optional>
#include <regex>

namespace scoria::quantize {
namespace {

// The take_ functions remove what they read from the front of the pattern.
unsigned char take_literal(std::string_view& pattern) {
  if (pattern.size() > 1 && pattern.front() == '\\') pattern.remove_prefix(1);
  const char literal = pattern.front();
  pattern.remove_prefix(1);
  return static_cast<unsigned char>(literal);
}

// A class such as [:digit:], a range or one character.
bool take_member(std::string_view& set, char c) {
  if (const std::size_t end = set.find(":]", 2); set.starts_with("[:") && end != std::string_view::npos) {
    const std::string_view name = set.substr(2, end - 2);
    set.remove_prefix(end + 2);
    const std::regex_traits<char> classes;
    return classes.isctype(c, classes.lookup_classname(name.begin(), name.end()));
  }
  const unsigned char first = take_literal(set);
  unsigned char last = first;
  if (set.size() > 1 && set[0] == '-' && set[1] != ']') {
    set.remove_prefix(1);
    last = take_literal(set);
  }
  return first <= static_cast<unsigned char>(c) && static_cast<unsigned char>(c) <= last;
}

// Nothing, and nothing taken, if the bracket is never closed.
std::optional<bool> take_set(std::string_view& pattern, char c) {
  std::string_view set = pattern.substr(1);
  const bool is_negated = set.starts_with('!') || set.starts_with('^');
  if (is_negated) set.remove_prefix(1);
  bool is_member = false;
  while (!set.empty()) {
    is_member = take_member(set, c) || is_member;
    if (!set.starts_with(']')) continue;
    pattern = set.substr(1);
    return is_member != is_negated;
  }
  return std::nullopt;
}

// Any one item but a star.
bool take_item(std::string_view& pattern, char c) {
  if (pattern.front() == '[') {
    if (const std::optional<bool> fits = take_set(pattern, c)) return *fits;
  }
  const bool fits_any = pattern.front() == '?';
  return take_literal(pattern) == static_cast<unsigned char>(c) || fits_any;
}

}  // namespace

// After a mismatch only the last star has to take one character more, so the time is never exponential.
bool matches_wildcards(std::string_view pattern, std::string_view name) {
  std::optional<std::string_view> after_star;
  std::string_view name_at_star;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = pattern;
      name_at_star = name;
    } else if (!pattern.empty() && take_item(pattern, name.front())) {
      name.remove_prefix(1);
    } else if (after_star) {
      name_at_star.remove_prefix(1);
      pattern = *after_star;
      name = name_at_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace scoria::quantize
