#include "base/mapping.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/mapped_file.hpp"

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

struct List {
  std::shared_mutex mutex;  // threads release pages side by side: one alone could not keep up with many that hash them
  std::map<std::uintptr_t, std::shared_ptr<const Mapping>> by_address;
};

List& list() {
  static auto* const all = new List;  // never destroyed: a static object may own a file
  return *all;
}

std::uintptr_t number_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace

Mapping::Mapping(const std::filesystem::path& path)
    : path_(path),
      file_(path, File::Use::read, [path](std::string_view, std::error_code cause) { fail_to_read(path, cause); }),
      version_(file_.version()) {
  if (const File::Kind kind = file_.kind(); kind != File::Kind::regular) {
    fail(ErrorKind::bad_file, "{} is {}. Give the path of a regular file.", quoted_path(path_),
         kind == File::Kind::folder ? "a folder" : "a pipe or a device");
  }
  if (const std::size_t size = file_.size(); size > 0) {
    bytes_ = {static_cast<const std::byte*>(file_.map(size)), size};
    guard_.emplace(bytes_);
  }
}

Mapping::~Mapping() {
  guard_.reset();
  if (!bytes_.empty()) File::unmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void list_mapping(std::shared_ptr<const Mapping> mapping) {
  const std::span<const std::byte> bytes = mapping->bytes();
  const std::scoped_lock lock(list().mutex);
  if (!bytes.empty()) list().by_address.emplace(number_of(bytes.data()), std::move(mapping));
}

void unlist_mapping(const void* address) {
  const std::scoped_lock lock(list().mutex);
  list().by_address.erase(number_of(address));
}

std::vector<std::shared_ptr<const Mapping>> mappings_of(std::span<const std::byte> bytes) {
  const std::uintptr_t first = number_of(bytes.data());
  std::vector<std::shared_ptr<const Mapping>> found;
  const std::shared_lock lock(list().mutex);
  const auto& all = list().by_address;
  for (auto entry = std::reverse_iterator(all.lower_bound(first + bytes.size())); entry != all.rend(); ++entry) {
    if (entry->first + entry->second->bytes().size() <= first) break;
    found.push_back(entry->second);
  }
  return found;
}

}  // namespace scoria
