#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace scoria::cli {

// From 1. A NUL counts too, since that is how UTF-16 without a byte-order mark shows.
std::optional<std::size_t> first_line_not_in_utf8(std::string_view text);

// read_text_file() for a file that the user names. One in another encoding is refused, since it would give a wrong
// result that looks right.
std::string read_file_argument(const std::filesystem::path& path);

}  // namespace scoria::cli
