#include "text/jinja/wrapping.hpp"

#include <string>
#include <utility>

#include "text/jinja/characters.hpp"
#include "text/jinja/limits.hpp"

namespace scoria::jinja {
namespace {

constexpr std::size_t kNone = std::u32string_view::npos;

bool is_blank(char32_t code) {
  return code == ' ' || (code >= '\t' && code <= '\r');
}

// Positions count characters.
class Paragraph {
 public:
  Paragraph(std::string_view text, const WrapStyle& style) : style_(style) {
    spend_bytes(text.size() * (sizeof(char32_t) + (2 * sizeof(std::size_t))));
    while (offsets_.back() < text.size()) {
      const Character c = character_at(text, offsets_.back());
      codes_ += c.code;
      offsets_.push_back(c.bytes.end);
    }
    while (chunk_ends_.size() < codes_.size()) {
      const std::size_t end = chunk_end(chunk_ends_.size());
      chunk_ends_.resize(end, end);
    }
  }

  std::vector<ByteRange> lines() const {
    std::vector<ByteRange> found;
    for (std::size_t begin = 0; begin < codes_.size();) {
      if (!found.empty() && is_blank(codes_[begin])) begin = chunk_ends_[begin];
      std::size_t end = begin;
      std::size_t last = begin;  // where the line's last chunk starts
      while (end < codes_.size() && chunk_ends_[end] - begin <= style_.width)
        last = std::exchange(end, chunk_ends_[end]);
      if (end < codes_.size() && chunk_ends_[end] - end > style_.width && (style_.break_long_words || end == begin)) {
        last = std::exchange(end, style_.break_long_words ? cut(end, begin + style_.width) : chunk_ends_[end]);
      }
      const std::size_t shown = is_blank(at(last)) ? last : end;
      if (shown > begin) found.push_back({offsets_[begin], offsets_[shown]});
      begin = end;
    }
    return found;
  }

 private:
  // 0 outside the text, on either side.
  char32_t at(std::size_t index) const { return index < codes_.size() ? codes_[index] : 0; }
  bool letter_at(std::size_t index) const { return is_word_character(at(index)) && !is_digit(at(index)); }

  // Two or more hyphens between words: one past them, or 0.
  std::size_t dash_end(std::size_t begin) const {
    const char32_t before = at(begin - 1);
    if (!is_word_character(before) && std::u32string_view(U"!\"'&.,?").find(before) == kNone) return 0;
    const std::size_t end = codes_.find_first_not_of('-', begin);
    return end != kNone && end >= begin + 2 && is_word_character(at(end)) ? end : 0;
  }

  // A hyphen needs two letters on each side, which another hyphen may part.
  bool follows_hyphen(std::size_t index) const {
    const bool before =
        letter_at(index - 2) && (letter_at(index - 3) || (at(index - 3) == '-' && letter_at(index - 4)));
    const bool after = letter_at(index) && (letter_at(index + 1) || (at(index + 1) == '-' && letter_at(index + 2)));
    return at(index - 1) == '-' && before && after;
  }

  // A chunk is a run of blanks, a dash, or a word as far as a line may end.
  std::size_t chunk_end(std::size_t begin) const {
    const bool blank = is_blank(codes_[begin]);
    if (const std::size_t end = style_.break_on_hyphens ? dash_end(begin) : 0; end > 0) return end;
    std::size_t end = begin + 1;
    for (; end < codes_.size() && is_blank(codes_[end]) == blank; ++end) {
      if (style_.break_on_hyphens && (follows_hyphen(end) || dash_end(end) > 0)) break;
    }
    return end;
  }

  // Where to break a word that is longer than a line.
  std::size_t cut(std::size_t begin, std::size_t limit) const {
    const std::u32string_view fitting = std::u32string_view(codes_).substr(begin, limit - begin);
    const std::size_t hyphen = style_.break_on_hyphens ? fitting.rfind('-') : kNone;
    return hyphen != kNone && fitting.find_first_not_of('-') < hyphen ? begin + hyphen + 1 : limit;
  }

  WrapStyle style_;
  std::u32string codes_;
  std::vector<std::size_t> offsets_{0};  // in bytes, of each character and the end
  std::vector<std::size_t> chunk_ends_;  // of the chunk that each character is in
};

}  // namespace

std::vector<ByteRange> wrap_paragraph(std::string_view text, const WrapStyle& style) {
  return Paragraph(text, style).lines();
}

}  // namespace scoria::jinja
