#include "base/mapped_file.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <system_error>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/operating_system.hpp"
#include "base/pages.hpp"

namespace scoria {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path, std::error_code error) {
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
    std::error_code ignored;
    if (std::filesystem::is_symlink(path, ignored)) {
      fail(ErrorKind::not_found, "{} is a link to a file that does not exist. Download it again.", quoted_path(path));
    }
    fail(ErrorKind::not_found, "{} does not exist. Check the path.", quoted_path(path));
  }
  fail(error == std::errc::not_enough_memory ? ErrorKind::out_of_memory : ErrorKind::io, "{} cannot be read: {}.",
       quoted_path(path), error.message());
}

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
  // In quotes, each backslash would be doubled.
  return in_quotes(kIsWindows ? path.generic_string() : path.string(), kLongestPath);
}

MappedFile::MappedFile(std::filesystem::path path) : path_(std::move(path)) {
  const File file(path_, File::Use::read, [&](std::string_view, std::error_code cause) { fail_to_read(path_, cause); });
  if (const File::Kind kind = file.kind(); kind != File::Kind::regular) {
    fail(ErrorKind::bad_file, "{} is {}. Give the path of a regular file.", quoted_path(path_),
         kind == File::Kind::folder ? "a folder" : "a pipe or a device");
  }
  size_ = file.size();
  if (size_ == 0) return;
  address_ = file.map(size_);
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.emplace(bytes().data(), size_);
}

MappedFile::~MappedFile() {
  if (size_ == 0) return;
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.erase(bytes().data());
  File::unmap(address_, size_);
}

void release_mapped_pages(std::span<const std::byte> bytes) {
  const std::shared_lock lock(mappings().mutex);
  const auto first = reinterpret_cast<std::uintptr_t>(bytes.data());
  for (const auto& [address, size] : mappings().sizes) {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    if (first + bytes.size() <= start || start + size <= first) continue;
    const std::size_t begin = std::max(first, start) - start;
    const std::size_t end = std::min(first + bytes.size() - start, size);
    drop_pages(address + begin, end - begin);
  }
}

}  // namespace scoria
