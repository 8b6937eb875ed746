#include "hub/file.hpp"

#include "base/log.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;

File open_with_folders(const fs::path& path) {
  fs::create_directories(path.parent_path());
  return {path, File::Use::write,
          [path](std::string_view, std::error_code cause) { throw fs::filesystem_error("write", path, cause); }};
}

}  // namespace

WritableFile::WritableFile(fs::path path) : path_(std::move(path)), file_(open_with_folders(path_)) {}

void WritableFile::publish_as(const fs::path& name) {
  file_.sync();
  fs::rename(path_, name);
  path_ = name;
}

void WritableFile::lock(std::string_view purpose) {
  const File::Attempt attempt = file_.try_lock();
  if (attempt == File::Attempt::unsupported) {  // as on some network file systems
    log_warning("The cache's file system has no locks: do not run two downloads of {} at once.", purpose);
  } else if (attempt == File::Attempt::held_by_another) {
    log_info("Waiting for another program that is downloading {}.", purpose);
    file_.lock();
  }
}

}  // namespace scoria::hub
