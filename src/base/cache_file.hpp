// Files in a folder of cache_folder(), whose loss costs only time.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "base/mapped_file.hpp"

namespace scoria {

// Null unless it is a regular file of at most that size, and can be read.
std::unique_ptr<MappedFile> open_cache_file(const std::filesystem::path& path, std::size_t most_bytes);

// As replace_file(), but it first clears away a folder that has the file's name, or a file that has its folder's.
bool replace_cache_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces);

}  // namespace scoria
