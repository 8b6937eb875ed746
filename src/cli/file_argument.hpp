#pragma once

#include <filesystem>
#include <string>

namespace scoria::cli {

// read_text_file() for a file that the user names. One in another encoding is refused, since it would give a wrong
// result that looks right.
std::string read_file_argument(const std::filesystem::path& path);

}  // namespace scoria::cli
