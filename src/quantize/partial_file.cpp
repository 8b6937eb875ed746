#include "quantize/partial_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/mapped_file.hpp"
#include "base/system_calls.hpp"

namespace scoria::quantize {
namespace {

std::filesystem::path partial_path(std::filesystem::path final_path) {
  return final_path.concat(".part");
}

}  // namespace

PartialFile::PartialFile(std::filesystem::path final_path, std::string_view remedy)
    : final_path_(std::move(final_path)), path_(partial_path(final_path_)), remedy_(remedy) {
  while (!open_and_lock()) ::close(descriptor_);
}

// An empty one holds nothing to resume from.
PartialFile::~PartialFile() {
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && status.st_size == 0) ::unlink(path_.c_str());
  ::close(descriptor_);
}

// False if the process that had the file has finished or removed it.
bool PartialFile::open_and_lock() {
  constexpr mode_t kForAll = 0666;
  descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, kForAll);
  if (descriptor_ < 0) fail_to("made", errno);
  // Some network file systems have no locks. Even there the checksums keep two writers from making a wrong file.
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    log_info("Waiting for another process, which is writing {}.", quoted_path(final_path_));
    uninterrupted([&] { return ::flock(descriptor_, LOCK_EX); });
  }
  return is_open_at(descriptor_, path_);
}

bool PartialFile::is_in_use(const std::filesystem::path& final_path) {
  const int descriptor = ::open(partial_path(final_path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  const bool is_locked = ::flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  ::close(descriptor);
  return is_locked;
}

std::uint64_t PartialFile::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail_to("read", errno);
  return static_cast<std::uint64_t>(status.st_size);
}

void PartialFile::resize(std::uint64_t size) {
  const auto set_size = [&](std::uint64_t bytes) {
    return uninterrupted([&] { return ::ftruncate(descriptor_, static_cast<off_t>(bytes)); }) == 0;
  };
  const std::uint64_t before = this->size();
  wanted_size_ = size;
  const auto allocate = [&] { return ::fallocate(descriptor_, 0, 0, static_cast<off_t>(size)); };
  if (size > before && uninterrupted(allocate) != 0 && is_lack_of_room(errno)) {
    const int error = errno;
    set_size(before);  // it may have taken all that there was
    fail_to("written", error);
  }
  if (!set_size(size)) fail_to("written", errno);
}

void PartialFile::read(std::uint64_t position, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got =
        uninterrupted([&] { return ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position)); });
    if (got <= 0) fail_to("read", got == 0 ? ENODATA : errno);
    position += static_cast<std::size_t>(got);
    bytes = bytes.subspan(static_cast<std::size_t>(got));
  }
}

void PartialFile::write(std::uint64_t position, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t put =
        uninterrupted([&] { return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position)); });
    if (put < 0) fail_to("written", errno);
    position += static_cast<std::size_t>(put);
    bytes = bytes.subspan(static_cast<std::size_t>(put));
  }
}

void PartialFile::sync() const {
  if (uninterrupted([&] { return ::fdatasync(descriptor_); }) != 0) fail_to("written", errno);
}

void PartialFile::finish() {
  if (::rename(path_.c_str(), final_path_.c_str()) != 0) fail_to("renamed", errno);
}

void PartialFile::fail_to(std::string_view action, int error) const {
  const std::string cause =
      fmt::format("{} cannot be {}: {}.", quoted_path(path_), action, std::generic_category().message(error));
  if (!is_lack_of_room(error)) fail(ErrorKind::io, "{} {}", cause, remedy_);
  fail(ErrorKind::io, "{} Make room for {} there, and the next try goes on from what is done. Or: {}", cause,
       wanted_size_ > 0 ? human_size(wanted_size_) : "it", remedy_);
}

}  // namespace scoria::quantize
