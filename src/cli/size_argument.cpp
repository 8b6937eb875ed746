#include "cli/size_argument.hpp"

#include <charconv>
#include <map>
#include <optional>
#include <string>

#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria::cli {
namespace {

constexpr double kLargest = 1e15;

std::optional<double> bytes_in(std::string_view text) {
  static const std::map<std::string, double> kUnits{{"m", 1e6},  {"mb", 1e6},  {"mib", 0x1p20},
                                                    {"g", 1e9},  {"gb", 1e9},  {"gib", 0x1p30},
                                                    {"t", 1e12}, {"tb", 1e12}, {"tib", 0x1p40}};
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  if (text.starts_with(' ')) text.remove_prefix(1);
  const auto unit = kUnits.find(ascii_lowercase(text));
  if (error != std::errc() || unit == kUnits.end()) return std::nullopt;
  return number * unit->second;
}

}  // namespace

std::uint64_t parse_size(std::string_view flag, std::string_view text, std::uint64_t smallest) {
  const double bytes = bytes_in(text).value_or(0);
  if (!(bytes >= static_cast<double>(smallest) && bytes <= kLargest)) {
    fail(ErrorKind::invalid_argument, "{} is {}. Give a size of {} or more with its unit, such as 8GB.", flag,
         in_quotes(text), human_size(smallest));
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace scoria::cli
