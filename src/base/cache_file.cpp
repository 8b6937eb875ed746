#include "base/cache_file.hpp"

#include "base/error.hpp"
#include "base/replace_file.hpp"

namespace scoria {

std::unique_ptr<MappedFile> open_cache_file(const std::filesystem::path& path, std::size_t most_bytes) {
  try {
    auto file = std::make_unique<MappedFile>(path);
    if (file->bytes().size() > most_bytes) return nullptr;
    return file;
  } catch (const Error&) {
    return nullptr;
  }
}

bool replace_cache_file(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  namespace fs = std::filesystem;
  std::error_code ignored;  // what stays in the way fails the writing
  if (fs::is_regular_file(fs::symlink_status(path.parent_path(), ignored))) fs::remove(path.parent_path(), ignored);
  if (fs::is_directory(fs::symlink_status(path, ignored))) fs::remove_all(path, ignored);
  return replace_file(path, pieces);
}

}  // namespace scoria
