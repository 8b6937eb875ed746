#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace scoria {

// Writes the pieces by way of a name of its own, so that another process never reads half a file. Makes the folder if
// need be. False if that fails, and then the old file is as it was.
bool replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

}  // namespace scoria
