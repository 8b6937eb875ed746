#include "base/cache_path.hpp"

#include <system_error>

namespace scoria {

void clear_way_for(std::filesystem::file_type wanted, const std::filesystem::path& path) {
  using enum std::filesystem::file_type;
  std::error_code ignored;
  // Another process may make the right thing at any moment, so what is absent is not removed.
  if (std::filesystem::symlink_status(path, ignored).type() == not_found) return;
  const std::filesystem::file_type found = std::filesystem::status(path, ignored).type();
  if (found != wanted && found != none) std::filesystem::remove_all(path, ignored);
}

}  // namespace scoria
