#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace scoria::hub {

// A file open for writing, made along with its folders if need be. Failures throw std::filesystem::filesystem_error.
class WritableFile {
 public:
  explicit WritableFile(std::filesystem::path path);
  ~WritableFile();
  WritableFile(const WritableFile&) = delete;
  WritableFile& operator=(const WritableFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;

  void write(std::uint64_t position, std::string_view bytes);
  void clear();

  // Flushes first, so that not even a power cut leaves the new name on unfinished contents.
  void publish_as(const std::filesystem::path& name);

  // Takes the file's flock, which lasts until this is destroyed. Says so if it has to wait for another program.
  void lock(std::string_view purpose);
  bool is_locked() const;  // by another

 private:
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace scoria::hub
