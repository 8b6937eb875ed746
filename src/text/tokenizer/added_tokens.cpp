#include "text/tokenizer/added_tokens.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "text/tokenizer/regex.hpp"
#include "text/tokenizer/utf8.hpp"

namespace scoria {
namespace {

std::string_view character_before(std::string_view text, std::size_t at) {
  const std::size_t size = at == 0 ? 0 : last_character(text.substr(0, at)).size;
  return text.substr(at - size, size);
}

std::string_view character_after(std::string_view text, std::size_t at) {
  return text.substr(at, at == text.size() ? 0 : first_character(text.substr(at)).size);
}

bool is_space(std::string_view character) {
  static const Regex space(R"(\s)");
  return !space.find_all(character).empty();
}

bool is_word_character(std::string_view character) {
  static const Regex word(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])");
  return !word.find_all(character).empty();
}

bool touches_word(std::string_view text, ByteRange range) {
  return is_word_character(character_before(text, range.begin)) || is_word_character(character_after(text, range.end));
}

std::size_t skip_spaces_back(std::string_view text, std::size_t at, std::size_t limit) {
  while (at > limit && is_space(character_before(text, at))) at -= character_before(text, at).size();
  return at;
}

std::size_t skip_spaces(std::string_view text, std::size_t at) {
  while (is_space(character_after(text, at))) at += character_after(text, at).size();
  return at;
}

bool is_valid_utf8(const std::string& text) {
  return repair_utf8({text, Origin::trusted}).text() == text;
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<Pattern> patterns) : patterns_(std::move(patterns)) {
  // A broken pattern could match half a character, and the later stages rely on whole ones.
  std::erase_if(patterns_, [](const Pattern& pattern) { return pattern.text.empty() || !is_valid_utf8(pattern.text); });
  std::ranges::stable_sort(patterns_, {}, &Pattern::text);
  const auto repeats = std::ranges::unique(patterns_, {}, &Pattern::text);
  patterns_.erase(repeats.begin(), repeats.end());
  for (const Pattern& pattern : patterns_) first_bytes_.set(static_cast<unsigned char>(pattern.text.front()));
}

std::vector<AddedTokenFinder::Part> AddedTokenFinder::split(const MarkedText& text) const {
  const std::string_view bytes = text.text();
  std::vector<Part> parts;
  std::size_t done = 0;
  std::size_t swallowed = 0;  // the end of the last run of spaces that was walked
  for (std::size_t at = 0; at < bytes.size();) {
    const Pattern* pattern = first_bytes_[static_cast<unsigned char>(bytes[at])] ? longest_at(text, at) : nullptr;
    if (pattern == nullptr) {
      ++at;
      continue;
    }
    const AddedToken& token = pattern->token;
    const ByteRange match{at, at + pattern->text.size()};
    at = match.end;
    if (token.single_word && touches_word(bytes, match)) continue;

    // A token that begins with a space is found even within the spaces that the last one swallowed.
    const std::size_t begin = token.lstrip ? skip_spaces_back(bytes, match.begin, done) : match.begin;
    parts.push_back({{done, std::max(done, begin)}, token.id});
    if (token.rstrip) swallowed = skip_spaces(bytes, std::max(swallowed, match.end));
    done = token.rstrip ? swallowed : match.end;
  }
  parts.push_back({{done, bytes.size()}, std::nullopt});
  return parts;
}

const AddedTokenFinder::Pattern* AddedTokenFinder::longest_at(const MarkedText& text, std::size_t begin) const {
  const std::string_view rest = std::string_view(text.text()).substr(begin);
  const Pattern* longest = nullptr;
  std::span<const Pattern> candidates = patterns_;  // longer than `size`, and equal to the text that far
  for (std::size_t size = 0; size < rest.size() && !candidates.empty(); ++size) {
    const auto next_byte = [&](const Pattern& pattern) { return static_cast<unsigned char>(pattern.text[size]); };
    candidates = std::ranges::equal_range(candidates, static_cast<unsigned char>(rest[size]), {}, next_byte);
    if (candidates.empty() || candidates.front().text.size() > size + 1) continue;

    const Pattern& whole = candidates.front();
    if (!whole.reserved || text.origin({begin, begin + size + 1}) == Origin::trusted) longest = &whole;
    candidates = candidates.subspan(1);
  }
  return longest;
}

}  // namespace scoria
