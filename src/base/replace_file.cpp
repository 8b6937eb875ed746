#include "base/replace_file.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/system.hpp"

namespace scoria {

bool replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const auto partial = std::filesystem::path(path).concat(fmt::format(".{:x}", random_seed()));
  std::ofstream file(partial, std::ios::binary);
  for (const std::string_view piece : pieces) file << piece;
  file.close();
  if (file) std::filesystem::rename(partial, path, error);
  if (file && !error) return true;
  std::filesystem::remove(partial, error);
  return false;
}

}  // namespace scoria
