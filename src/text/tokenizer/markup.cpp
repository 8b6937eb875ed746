#include "text/tokenizer/markup.hpp"

#include <algorithm>
#include <array>

namespace scoria {
namespace {

// Gemma has a token for each, and learned them from documents such as those that users paste.
constexpr auto kHtmlTags = std::to_array<std::string_view>({
    "a",   "b",     "blockquote", "body", "caption", "code",   "div",   "em", "footer", "h1",   "h2",     "h3",
    "h4",  "h5",    "h6",         "html", "i",       "iframe", "img",   "li", "s",      "span", "strong", "sub",
    "sup", "table", "tbody",      "td",   "tfoot",   "th",     "thead", "tr", "u",      "ul",
});

bool is_html_tag(std::string_view name) {
  if (name.starts_with('/')) name.remove_prefix(1);
  return std::ranges::count(kHtmlTags, name) > 0;
}

}  // namespace

bool is_markup(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  if (std::ranges::none_of(text, [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); })) return false;
  const std::size_t first = text.find_first_not_of(kSpaces);
  const std::size_t last = text.find_last_not_of(kSpaces);
  if (text[first] == '[') return text[last] == ']';
  return text[first] == '<' && text[last] == '>' && !is_html_tag(text.substr(first + 1, last - first - 1));
}

}  // namespace scoria
