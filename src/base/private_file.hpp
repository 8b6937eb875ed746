#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace scoria {

// A file that grows at its end, and that several processes may have open. If there is none it is made, along with its
// folders, for its owner alone. Failures throw ErrorKind::io.
class PrivateFile {
 public:
  explicit PrivateFile(std::filesystem::path path);
  ~PrivateFile();
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;

  // False once the file has been moved away, removed or replaced.
  bool is_at_its_path() const;

  // Fewer bytes if the file ends first.
  std::string read(std::uint64_t position, std::size_t bytes) const;

  // Throws unless so many more bytes fit. Where the file system can, it keeps the room for them.
  void reserve(std::uint64_t bytes) const;

  // A failure may leave a part of the bytes written.
  void append(std::string_view bytes) const;
  void truncate(std::uint64_t size) const;

  // Waits until the disk has what was written.
  void sync() const;

  // Waits until no other PrivateFile of this file, in any process, holds its lock. The system frees a dead process's.
  struct Unlock {
    void operator()(const PrivateFile* file) const;
  };
  using Lock = std::unique_ptr<const PrivateFile, Unlock>;
  [[nodiscard]] Lock lock() const;

 private:
  [[noreturn]] void fail_to(std::string_view action, int error) const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace scoria
