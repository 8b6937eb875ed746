#include "cli/list_argument.hpp"

#include <charconv>
#include <limits>
#include <memory>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::cli {

std::vector<int> parse_list(std::string_view flag, std::string_view text, int least) {
  std::vector<int> numbers;
  const char* const last = std::to_address(text.end());
  for (const char* next = text.data();; ++next) {
    const auto [end, error] = std::from_chars(next, last, numbers.emplace_back());
    if (error != std::errc{} || numbers.back() < least || (end != last && *end != ',')) {
      fail(ErrorKind::invalid_argument, "{} takes a whole number from {} to {}, or several between commas, not {}.",
           flag, least, std::numeric_limits<int>::max(), in_quotes(text));
    }
    if (end == last) return numbers;
    next = end;
  }
}

}  // namespace scoria::cli
