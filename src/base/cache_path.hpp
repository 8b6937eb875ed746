#pragma once

#include <filesystem>

namespace scoria {

// For a path in a cache, where anything can be made again: removes what is there, unless that is of the wanted type or
// a link to such. A failure is left for the next write to report.
void clear_way_for(std::filesystem::file_type wanted, const std::filesystem::path& path);

}  // namespace scoria
