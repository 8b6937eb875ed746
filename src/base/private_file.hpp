#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace scoria {

// A file that grows at its end, and that several processes may have open. If there is none it is made, along with its
// folders, for its owner alone. Failures throw ErrorKind::io.
class PrivateFile {
 public:
  explicit PrivateFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return file_.size(); }
  bool is_at_its_path() const { return file_.is_at(path_); }

  // Fewer bytes if the file ends first.
  std::string read(std::uint64_t position, std::size_t bytes) const;

  // As those of File.
  void reserve(std::uint64_t bytes) const { file_.reserve(bytes); }
  void append(std::string_view bytes) const { file_.append(std::as_bytes(std::span(bytes))); }
  void truncate(std::uint64_t size) const { file_.resize(size); }
  void sync() const { file_.sync(); }

  // Waits until no other PrivateFile of this file, in any process, holds its lock. The system frees a dead process's.
  struct Unlock {
    void operator()(const File* file) const { file->unlock(); }
  };
  using Lock = std::unique_ptr<const File, Unlock>;
  [[nodiscard]] Lock lock() const;

 private:
  std::filesystem::path path_;
  File file_;
};

}  // namespace scoria
