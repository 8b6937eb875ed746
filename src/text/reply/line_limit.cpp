#include "text/reply/line_limit.hpp"

namespace scoria {

void LineLimit::cut(std::string& text, double seconds) {
  std::size_t kept = 0;
  for (; kept < text.size() && !reached_; ++kept) {
    const char byte = text[kept];
    if (indent_ && (byte == ' ' || byte == '\t')) {
      ++*indent_;
      continue;
    }
    reached_ = indent_ && *indent_ < least_indent_;
    if (reached_) break;
    indent_ = byte == '\n' ? std::optional(0) : std::nullopt;
    reached_ = byte == '\n' && most_seconds_ > 0 && seconds > most_seconds_;
  }
  text.resize(kept);
}

}  // namespace scoria
