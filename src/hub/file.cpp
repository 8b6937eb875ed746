#include "hub/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/log.hpp"

namespace scoria::hub {

namespace fs = std::filesystem;

WritableFile::WritableFile(fs::path path) : path_(std::move(path)) {
  fs::create_directories(path_.parent_path());
  descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (descriptor_ < 0) fail_with_errno();
}

WritableFile::~WritableFile() {
  ::close(descriptor_);
}

std::uint64_t WritableFile::size() const {
  return fs::file_size(path_);
}

void WritableFile::write(std::uint64_t position, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_with_errno();
    position += written;
    bytes.remove_prefix(written);
  }
}

void WritableFile::clear() {
  if (::ftruncate(descriptor_, 0) != 0) fail_with_errno();
}

void WritableFile::publish_as(const fs::path& name) {
  if (::fsync(descriptor_) != 0) fail_with_errno();
  fs::rename(path_, name);
  path_ = name;
}

void WritableFile::lock(std::string_view purpose) {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) {
    // Some network file systems have no locks.
    log_warning("The cache's file system has no locks: do not run two downloads of {} at once.", purpose);
    return;
  }
  log_info("Waiting for another program that is downloading {}.", purpose);
  if (::flock(descriptor_, LOCK_EX) != 0) fail_with_errno();
}

bool WritableFile::is_locked() const {
  if (::flock(descriptor_, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  ::flock(descriptor_, LOCK_UN);
  return false;
}

void WritableFile::fail_with_errno() const {
  throw fs::filesystem_error("write", path_, std::error_code(errno, std::generic_category()));
}

}  // namespace scoria::hub
