#include "base/private_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/system_calls.hpp"

namespace scoria {

PrivateFile::PrivateFile(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  if (path_.has_parent_path()) std::filesystem::create_directories(path_.parent_path(), error);
  if (std::error_code unknown; std::filesystem::is_other(path_, unknown)) {
    fail(ErrorKind::io, "{} is a device or a pipe, and not a file. Move it away.", quoted_path(path_));
  }
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor_ < 0) fail_to("opened", error ? error.value() : errno);
}

PrivateFile::~PrivateFile() {
  ::close(descriptor_);
}

std::uint64_t PrivateFile::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_to("read", errno);
  return static_cast<std::uint64_t>(status.st_size);
}

bool PrivateFile::is_at_its_path() const {
  return is_open_at(descriptor_, path_);
}

std::string PrivateFile::read(std::uint64_t position, std::size_t bytes) const {
  std::string text(bytes, '\0');
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t got = uninterrupted(
        [&] { return ::pread(descriptor_, &text[done], bytes - done, static_cast<off_t>(position + done)); });
    if (got < 0) fail_to("read", errno);
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  text.resize(done);
  return text;
}

void PrivateFile::reserve(std::uint64_t bytes) const {
  const std::uint64_t end = size();
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && end + bytes > limit.rlim_cur) fail_to("written", EFBIG);
  const auto allocate = [&] {
    return ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(end), static_cast<off_t>(bytes));
  };
  if (bytes == 0 || uninterrupted(allocate) == 0) return;
  if (is_lack_of_room(errno)) fail_to("written", errno);
  struct statvfs disk{};
  const bool is_known = ::fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0;
  if (is_known && disk.f_bavail * disk.f_frsize < bytes) fail_to("written", ENOSPC);
}

void PrivateFile::append(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (written < 0) fail_to("written", errno);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void PrivateFile::truncate(std::uint64_t size) const {
  if (uninterrupted([&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); }) != 0) fail_to("written", errno);
}

void PrivateFile::sync() const {
  if (uninterrupted([&] { return ::fdatasync(descriptor_); }) != 0) fail_to("written", errno);
}

PrivateFile::Lock PrivateFile::lock() const {
  if (uninterrupted([&] { return ::flock(descriptor_, LOCK_EX); }) != 0) fail_to("locked", errno);
  return Lock(this);
}

void PrivateFile::Unlock::operator()(const PrivateFile* file) const {
  ::flock(file->descriptor_, LOCK_UN);
}

void PrivateFile::fail_to(std::string_view action, int error) const {
  fail(ErrorKind::io, "{} cannot be {}: {}. {}", quoted_path(path_), action, std::generic_category().message(error),
       is_lack_of_room(error) ? "Make room on its disk." : "Set SCORIA_HOME to a local folder that you can write.");
}

}  // namespace scoria
