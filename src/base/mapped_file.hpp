#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace scoria {

// A path as messages show it.
std::string quoted_path(const std::filesystem::path& path);

// A regular file, mapped read-only. An empty file has no bytes.
class MappedFile {
 public:
  explicit MappedFile(std::filesystem::path path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::span<const std::byte> bytes() const { return {static_cast<const std::byte*>(address_), size_}; }
  std::string_view text() const { return {static_cast<const char*>(address_), size_}; }

 private:
  std::filesystem::path path_;
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

// Takes the pages around `bytes` out of the process's memory, if they are a MappedFile's. They stay readable, and come
// back from the file when they are read.
void release_mapped_pages(std::span<const std::byte> bytes);

}  // namespace scoria
