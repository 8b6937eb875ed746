#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace scoria {
namespace {

// Calls again for as long as a signal interrupts.
template <typename Call>
auto uninterrupted(Call call) {
  while (true) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

std::error_code last_error() {
  return {errno, std::generic_category()};
}

int descriptor(std::intptr_t handle) {
  return static_cast<int>(handle);
}

int open_for(const std::filesystem::path& path, File::Use use) {
  constexpr mode_t kForAll = 0666;
  if (use == File::Use::read) return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (use == File::Use::write) return ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kForAll);
  return ::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

struct stat status_of(std::intptr_t handle, const File::Failure& fail) {
  struct stat status{};
  if (::fstat(descriptor(handle), &status) != 0) fail("read", last_error());
  return status;
}

bool allocate(std::intptr_t handle, int mode, std::uint64_t start, std::uint64_t bytes) {
  return uninterrupted([&] {
           return ::fallocate(descriptor(handle), mode, static_cast<off_t>(start), static_cast<off_t>(bytes));
         }) == 0;
}

}  // namespace

File::File(const std::filesystem::path& path, Use use, Failure fail)
    : fail_(std::move(fail)), handle_(open_for(path, use)) {
  if (handle_ < 0) fail_("opened", last_error());
}

File::~File() {
  ::close(descriptor(handle_));
}

File::Kind File::kind() const {
  const mode_t mode = status_of(handle_, fail_).st_mode;
  if (S_ISREG(mode)) return Kind::regular;
  return S_ISDIR(mode) ? Kind::folder : Kind::other;
}

std::uint64_t File::size() const {
  return static_cast<std::uint64_t>(status_of(handle_, fail_).st_size);
}

std::optional<File::Version> File::version() const {
  struct stat status{};
  if (::fstat(descriptor(handle_), &status) != 0) return std::nullopt;
  constexpr std::uint64_t kNanoseconds = 1'000'000'000;
  const std::uint64_t written = kNanoseconds * status.st_mtim.tv_sec + status.st_mtim.tv_nsec;  // may wrap around
  return Version{static_cast<std::uint64_t>(status.st_size), static_cast<std::int64_t>(written)};
}

bool File::is_at(const std::filesystem::path& path) const {
  struct stat own{};
  struct stat named{};
  return ::fstat(descriptor(handle_), &own) == 0 && ::stat(path.c_str(), &named) == 0 && own.st_dev == named.st_dev &&
         own.st_ino == named.st_ino;
}

std::size_t File::read_some(std::uint64_t position, std::span<std::byte> bytes) const {
  const ssize_t got = uninterrupted(
      [&] { return ::pread(descriptor(handle_), bytes.data(), bytes.size(), static_cast<off_t>(position)); });
  if (got < 0) fail_("read", last_error());
  return static_cast<std::size_t>(got);
}

std::size_t File::write_some(std::optional<std::uint64_t> position, std::span<const std::byte> bytes) const {
  const ssize_t put = uninterrupted([&] {
    return position ? ::pwrite(descriptor(handle_), bytes.data(), bytes.size(), static_cast<off_t>(*position))
                    : ::write(descriptor(handle_), bytes.data(), bytes.size());
  });
  if (put < 0) fail_("written", last_error());
  return static_cast<std::size_t>(put);
}

void File::resize(std::uint64_t size) const {
  const auto set_size = [&](std::uint64_t bytes) {
    return uninterrupted([&] { return ::ftruncate(descriptor(handle_), static_cast<off_t>(bytes)); }) == 0;
  };
  const std::uint64_t before = this->size();
  if (size > before && !allocate(handle_, 0, 0, size) && is_lack_of_room(last_error())) {
    const std::error_code cause = last_error();
    set_size(before);  // it may have taken all that there was
    fail_("written", cause);
  }
  if (!set_size(size)) fail_("written", last_error());
}

void File::reserve(std::uint64_t more_bytes) const {
  const std::uint64_t end = size();
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && end + more_bytes > limit.rlim_cur) {
    fail_("written", std::make_error_code(std::errc::file_too_large));
  }
  if (more_bytes == 0 || allocate(handle_, FALLOC_FL_KEEP_SIZE, end, more_bytes)) return;
  if (is_lack_of_room(last_error())) fail_("written", last_error());
  struct statvfs disk{};
  if (::fstatvfs(descriptor(handle_), &disk) == 0 && disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < more_bytes) {
    fail_("written", std::make_error_code(std::errc::no_space_on_device));
  }
}

void File::sync() const {
  if (uninterrupted([&] { return ::fdatasync(descriptor(handle_)); }) != 0) fail_("written", last_error());
}

File::Attempt File::try_lock() const {
  if (::flock(descriptor(handle_), LOCK_EX | LOCK_NB) == 0) return Attempt::locked;
  return errno == EWOULDBLOCK ? Attempt::held_by_another : Attempt::unsupported;
}

void File::lock() const {
  if (uninterrupted([&] { return ::flock(descriptor(handle_), LOCK_EX); }) != 0) fail_("locked", last_error());
}

void File::unlock() const {
  ::flock(descriptor(handle_), LOCK_UN);
}

bool File::is_locked_by_another() const {
  if (::flock(descriptor(handle_), LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  unlock();
  return false;
}

void* File::map(std::size_t size) const {
  void* const address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor(handle_), 0);
  if (address == MAP_FAILED) fail_("read", last_error());
  return address;
}

void File::unmap(void* address, std::size_t size) {
  ::munmap(address, size);
}

bool is_lack_of_room(std::error_code error) {
  return error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG;
}

bool is_open_to_others(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)) != 0;
}

std::string change_stamp(const std::filesystem::path& path, std::error_code& error) {
  struct stat status{};
  error = ::stat(path.c_str(), &status) == 0 ? std::error_code() : last_error();
  return fmt::format("{} {}.{:09} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace scoria
