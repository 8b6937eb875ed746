#include "base/display.hpp"

#include <fmt/format.h>

#include <array>

namespace scoria {

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
  double size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 999.5; ++unit) size /= 1000;
  return fmt::format("{:.{}f} {}", size, size < 99.95 ? 1 : 0, units.at(unit));
}

std::string in_quotes(std::string_view text, std::size_t limit) {
  return fmt::format("{:?}{}", text.substr(0, limit), text.size() > limit ? "..." : "");
}

}  // namespace scoria
