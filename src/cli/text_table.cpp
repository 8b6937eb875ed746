#include "cli/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/display.hpp"

namespace scoria::cli {

std::string printable(std::string_view name) {
  std::string escaped = in_quotes(name);
  return escaped == fmt::format("\"{}\"", name) ? std::string(name) : escaped;
}

std::string section(std::string_view title, const Table& table) {
  std::vector<std::size_t> widths(table.empty() ? 0 : table.front().size());
  for (const auto& row : table) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = fmt::format("{}\n", title);
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace scoria::cli
