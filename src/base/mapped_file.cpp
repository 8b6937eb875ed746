#include "base/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <system_error>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path, int error) {
  if (error == ENOENT || error == ENOTDIR) {
    std::error_code ignored;
    if (std::filesystem::is_symlink(path, ignored)) {
      fail(ErrorKind::not_found, "{} is a link to a file that does not exist. Download it again.", quoted_path(path));
    }
    fail(ErrorKind::not_found, "{} does not exist. Check the path.", quoted_path(path));
  }
  fail(error == ENOMEM ? ErrorKind::out_of_memory : ErrorKind::io, "{} cannot be read: {}.", quoted_path(path),
       std::generic_category().message(error));
}

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit Descriptor(const std::filesystem::path& path) : fd_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (fd_ < 0) fail_to_read(path, errno);
  }
  ~Descriptor() { close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }

 private:
  int fd_;
};

// Of every MappedFile. Dropping the pages of any other memory would wipe it.
struct Mappings {
  // Threads release pages side by side: one alone could not keep up with many that hash them.
  std::shared_mutex mutex;
  std::map<const std::byte*, std::size_t> sizes;  // by address
};

Mappings& mappings() {
  static auto* const all = new Mappings;  // never destroyed: a static object may own a file
  return *all;
}

}  // namespace

std::string quoted_path(const std::filesystem::path& path) {
  constexpr std::size_t kLongestPath = 4096;  // the end of a path is what tells most
  return in_quotes(path.string(), kLongestPath);
}

MappedFile::MappedFile(std::filesystem::path path) : path_(std::move(path)) {
  const Descriptor file(path_);
  struct stat status{};
  if (fstat(file.get(), &status) != 0) fail_to_read(path_, errno);
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorKind::bad_file, "{} is {}. Give the path of a regular file.", quoted_path(path_),
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  }
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ == 0) return;
  address_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address_ == MAP_FAILED) fail_to_read(path_, errno);
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.emplace(bytes().data(), size_);
}

MappedFile::~MappedFile() {
  if (size_ == 0) return;
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.erase(bytes().data());
  munmap(address_, size_);
}

void release_mapped_pages(std::span<const std::byte> bytes) {
  const std::shared_lock lock(mappings().mutex);
  const auto first = reinterpret_cast<std::uintptr_t>(bytes.data());
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  for (const auto& [address, size] : mappings().sizes) {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    if (first + bytes.size() <= start || start + size <= first) continue;
    const std::size_t begin = (std::max(first, start) - start) / page * page;
    const std::size_t end = std::min(first + bytes.size() - start, size);
    madvise(const_cast<std::byte*>(address) + begin, end - begin, MADV_DONTNEED);
  }
}

}  // namespace scoria
