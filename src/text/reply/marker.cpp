#include "text/reply/marker.hpp"

#include <algorithm>

namespace scoria {

MarkerMatch match_marker(std::string_view marker, std::string_view text) {
  // Undecided text is read again with each token, so there must not be much of it.
  constexpr std::size_t kMaxSpaces = 64;
  std::size_t at = 0;
  for (const char expected : marker) {
    if (expected == '~') {
      const std::string_view next = text.substr(at, kMaxSpaces);
      at += std::min(next.find_first_not_of(kWhiteSpace), next.size());
    } else if (at == text.size()) {
      return {.undecided = true};
    } else if (text[at++] != expected) {
      return {};
    }
  }
  return {.length = at};
}

}  // namespace scoria
