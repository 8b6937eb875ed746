// Reports for people, in columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scoria::cli {

using Table = std::vector<std::vector<std::string>>;  // rows of one length

// A name from a file, quoted only if it needs escapes.
std::string printable(std::string_view name);

// The title, and the rows indented below it.
std::string section(std::string_view title, const Table& table);

}  // namespace scoria::cli
