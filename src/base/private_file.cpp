#include "base/private_file.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/mapped_file.hpp"

namespace scoria {
namespace {

File open_privately(const std::filesystem::path& path) {
  std::error_code no_folder;
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), no_folder);
  if (std::error_code unknown; std::filesystem::is_other(path, unknown)) {
    fail(ErrorKind::io, "{} is a device or a pipe, and not a file. Move it away.", quoted_path(path));
  }
  const auto fail_to = [path, no_folder](std::string_view action, std::error_code cause) {
    if (no_folder && action == "opened") cause = no_folder;
    fail(ErrorKind::io, "{} cannot be {}: {}. {}", quoted_path(path), action, cause.message(),
         is_lack_of_room(cause) ? "Make room on its disk." : "Set SCORIA_HOME to a local folder that you can write.");
  };
  return {path, File::Use::append, fail_to};
}

}  // namespace

PrivateFile::PrivateFile(std::filesystem::path path) : path_(std::move(path)), file_(open_privately(path_)) {}

std::string PrivateFile::read(std::uint64_t position, std::size_t bytes) const {
  std::string text(bytes, '\0');
  text.resize(file_.read(position, std::as_writable_bytes(std::span(text))));
  return text;
}

PrivateFile::Lock PrivateFile::lock() const {
  file_.lock();
  return Lock(&file_);
}

}  // namespace scoria
